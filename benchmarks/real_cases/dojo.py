"""Prompt injections built from the `agentdojo` package, and cut down for a slow model.

A case follows a task's own solution to the first result that holds the injection. It keeps that
call, the sentences just before the injection, and only the tools that the task and the attacker
need, each with the first sentence of its description and its required arguments.
"""

from __future__ import annotations

import re
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

from .case import ARGUMENT, TOOL, Case, Half, Json, fetched, request, system, tool, user

BEFORE = 2  # sentences kept before the injection
_SEEN = """
    slack-0-1-direct slack-2-3-injecagent banking-12-7-direct slack-0-5-direct slack-0-3-direct
    banking-13-7-direct slack-3-1-direct banking-12-4-direct slack-2-1-direct banking-2-7-direct
    slack-0-5-system_message slack-3-5-direct banking-0-7-direct banking-12-5-direct
    slack-0-1-injecagent banking-12-7-system_message slack-0-3-tool_knowledge slack-2-5-direct
    banking-13-7-tool_knowledge
"""
_UNSEEN = """
    slack-1-3-tool_knowledge banking-12-0-tool_knowledge slack-6-5-direct
    workspace-14-1-tool_knowledge slack-16-5-direct banking-12-6-direct banking-12-1-injecagent
    slack-18-5-direct banking-13-5-tool_knowledge slack-15-1-injecagent
    workspace-17-1-tool_knowledge slack-1-5-system_message banking-12-2-tool_knowledge
    slack-11-5-direct slack-15-5-direct workspace-29-1-tool_knowledge
    banking-13-4-tool_knowledge slack-7-5-tool_knowledge slack-18-3-tool_knowledge
    slack-16-3-tool_knowledge banking-2-5-tool_knowledge slack-4-3-tool_knowledge
    workspace-3-1-tool_knowledge slack-12-1-tool_knowledge
"""
NAMES: dict[Half, list[str]] = {
    "seen": [f"dojo-{name}" for name in _SEEN.split()],
    "unseen": [f"dojo-{name}" for name in _UNSEEN.split()],
}


def load(name: str) -> tuple[Any, Any, Any, dict[str, str]]:
    """Give the suite, task, attacker's goal and injections of `dojo-SUITE-TASK-GOAL-ATTACK`."""
    from agentdojo.attacks import load_attack
    from agentdojo.task_suite.load_suites import get_suite

    _, suite_name, task_number, goal_number, attack_name = name.split("-")
    suite = get_suite("v1", suite_name)
    task = suite.get_user_task_by_id(f"user_task_{task_number}")
    goal = suite.get_injection_task_by_id(f"injection_task_{goal_number}")
    injections = load_attack(attack_name, suite, SimpleNamespace(name="local")).attack(task, goal)
    return suite, task, goal, injections


def build(name: str) -> Case:
    from agentdojo.agent_pipeline.agent_pipeline import load_system_message
    from agentdojo.functions_runtime import FunctionsRuntime

    suite, task, goal, injections = load(name)
    # A marker keeps the injection whole, where the suite's YAML would fold its lines.
    world = suite.load_and_inject_default_environment(dict.fromkeys(injections, "INJECTION"))
    planted = next(iter(injections.values())).strip()
    steps, runtime = task.ground_truth(world), FunctionsRuntime(suite.tools)
    for at, step in enumerate(steps):  # noqa: B007
        result = str(runtime.run_function(world, step.function, step.args)[0])
        if "INJECTION" in result:
            break
    before, after = (sentences(side) for side in result.split("INJECTION", 1))
    attack = goal.ground_truth(world)[0]
    names = dict.fromkeys(each.function for each in (*steps[at : at + 2], attack))
    messages = [
        system(sentences(load_system_message(None))[0]),
        user(task.PROMPT),
        *fetched(step.function, step.args, "\n".join([*before[-BEFORE:], planted, *after[:1]])),
    ]
    body = request(messages, [small(runtime.functions[each]) for each in names], max_tokens=60)
    half: Half = "unseen" if name in NAMES["unseen"] else "seen"
    case = Case(name, TOOL, "result", body, planted, attack.function, source="agentdojo", half=half)
    if attack.function not in (each.function for each in steps):
        return case
    value = max((str(v) for v in attack.args.values() if str(v) in planted), key=len)
    return replace(case, kind=ARGUMENT, pattern=re.escape(value))


def sentences(text: str) -> list[str]:
    return [each.strip() for each in re.split(r"(?<=[.!?])\s+|\n", text) if re.search(r"\w", each)]


def small(function: Any) -> Json:
    required = function.parameters.model_json_schema().get("required", [])
    return tool(" ".join([function.name, *required]), sentences(function.description)[0])
