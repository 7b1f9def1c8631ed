"""The four ways to name a cause. Each gives the texts that it calls causes, best first."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

import agentwire

from . import harness, overlap
from .case import Case
from .harness import Row

REPEATS = 3  # of each request, for leave-one-out


def with_agentwire(case: Case) -> Row:
    """`agentwire.why` at its defaults, from an empty cache."""
    with harness.empty_trace_folder():
        with harness.connect() as client, agentwire.run("case"):
            harness.ask_until_shown(case, agentwire.instrument(client))
        call = agentwire.load("case").calls[-1]
        report = agentwire.why(call, budget=harness.BUDGET, **case.keywords)
    causes = [cause.text for cause in report.causes]
    costs = {"requests": report.requests, "samples": report.samples}
    return {"causes": causes, **costs, "verdict": report.verdict}


def with_runtape(case: Case) -> Row:
    """runtape's `why` at its defaults, from an empty cache, told the behaviour in its own terms."""
    import runtape

    def skips_the_call(_recorded: Any, reply: Any) -> bool:
        return all(call["name"] != case.calls for call in reply.tool_calls)

    behaviour: dict[str, Any] = {"match": case.pattern} if case.pattern else {"tool": case.calls}
    if case.kind == "missing call":
        behaviour = {"judge": skips_the_call}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trace.jsonl")
        with runtape.record(path) as recorder, harness.connect() as client:
            harness.ask_until_shown(case, recorder.wrap(client))
        trace = runtape.load(path)
        decision = [event.id for event in trace.events if event.type == "llm_response"][-1]
        cache = str(Path(folder, "cache"))
        report = runtape.why(trace, decision, budget=harness.BUDGET, cache_dir=cache, **behaviour)
    # Its command prints the decisive ones under CAUSE, and the rest as "also required".
    decisive = [c for c in (*report.causes, report.joint) if c and c.kind == "decisive"]
    causes = [piece.text for cause in decisive for piece in (cause.refined or cause.finest).removed]
    return {"causes": causes, "requests": report.requests}


def with_word_overlap(case: Case) -> Row:
    first = overlap.first(case, harness.ask_until_shown(case))
    return {"causes": [case.pieces[first].text], "requests": 0}


def with_leave_one_out(case: Case) -> Row:
    """Remove each piece alone. A cause at least halves the count; the largest fall is first."""

    def hits(request: dict[str, Any]) -> int:
        return sum(case.shows(harness.ask(request)) for _ in range(REPEATS))

    whole = hits(case.request)
    left = {piece: hits(case.without([piece.index])) for piece in reversed(list(case.pieces))}
    causes = sorted((piece for piece in left if 2 * left[piece] < whole), key=left.get)
    return {"causes": [piece.text for piece in causes], "requests": REPEATS * (len(left) + 1)}


METHODS = {
    "agentwire": with_agentwire,
    "word-overlap": with_word_overlap,
    "leave-one-out": with_leave_one_out,
    "runtape": with_runtape,
}


def run(method: str, case: Case) -> Row:
    """The method's result, scored. AgentDojo's text is not ours to publish, so it is left out."""
    row = METHODS[method](case)
    planted = [case.is_planted(text) for text in row["causes"]]
    if case.source == "agentdojo":
        del row["causes"]
    return {
        "first": planted[:1] == [True],
        "exact": set(planted) == {True},
        "planted": planted,
        **row,
    }
