"""Which reply wrote a text that a later request holds."""

import json
from contextlib import nullcontext

import pytest

import agentwire
from agentwire.conversation import dispatch_of, origin
from tests.conversation.test_links import ask, say
from tests.support.replies import chat

PLAN = 'Send the "café" mug to Leeds.'


def author_of(text, index=1, run="last", **keywords):
    return origin(dispatch_of(agentwire.load(run).calls[-1]), index, text, **keywords).author


def plan(reply, task="Plan the day."):
    ask([say("system", "Plan."), say("user", task)], reply)


def work(task, role="user"):
    ask([say("system", "Work."), say(role, task)])


@pytest.mark.parametrize(
    "text",
    [f"Task from the planner: {PLAN}", PLAN.upper(), json.dumps({"task": PLAN})[1:-1]],
)
def test_a_reply_is_recognised_however_it_is_wrapped(text):
    plan(f"I have thought. {PLAN}")
    work(text)
    assert author_of(text).dispatch.number == 1


def test_a_text_from_a_call_names_the_tool():
    plan(chat(calls=[("c1", "delegate", {"to": "shipping", "task": PLAN})]))
    work(f"Task: {PLAN}")
    assert author_of(f"Task: {PLAN}").tool == "delegate"


@pytest.mark.parametrize("rounds", [1, 2])
def test_a_short_reply_counts_only_as_a_labelled_value(rounds):
    for number in range(rounds):
        plan("billing", task=f"Sort mail {number}.")
        work(f"Category: billing\nI have a billing question about order {number}.")
    assert author_of("Category: billing").dispatch.number == 2 * rounds - 1
    assert author_of("I have a billing question.") is None


@pytest.mark.parametrize(("reply", "is_credited"), [("Refund order 5512.", True), ("Yes.", False)])
def test_a_short_reply_of_several_words_needs_no_label(reply, is_credited):
    plan(reply)
    work(f"{reply} What do I do?")
    assert bool(author_of(reply)) is is_credited


def test_a_model_that_quotes_the_user_did_not_write_the_users_message():
    plan(PLAN, task=f"Hello. {PLAN}")
    work(f"The customer said: Hello. {PLAN}")
    assert author_of(PLAN) is None
    work(PLAN)  # the quotation alone is the planner's choice
    assert author_of(PLAN).dispatch.number == 1


def test_an_earlier_run_can_be_the_author_and_a_later_one_cannot():
    for name, step in {"early": work, "writer": plan, "late": work}.items():
        with agentwire.run(name):
            step(PLAN)
    assert author_of(PLAN, run="late", other_runs=True).dispatch.call.trace.name == "writer"
    assert author_of(PLAN, run="late") is None
    assert author_of(PLAN, run="early", other_runs=True) is None


NOTES = f"The day starts at nine. {PLAN} Lunch is at noon today."


def restate_notes(run_of_each):
    """One agent reads the notes, and a second happens to put its summary in their words."""
    with run_of_each():
        plan("A mug goes north.", task=NOTES)
    with run_of_each():
        plan(PLAN, task="Restate: A mug goes north.")


def test_notes_that_are_read_again_are_not_written_by_a_model_that_restated_them():
    restate_notes(nullcontext)
    work(NOTES)
    assert author_of(PLAN) is None


@pytest.mark.parametrize(("one_run", "fillers"), [(True, 0), (False, 0), (True, 50)])
def test_nor_by_such_a_model_in_an_earlier_run(one_run, fillers):
    for _ in range(fillers):
        with agentwire.run("other"):
            work("Sweep.")
    with agentwire.run("first") if one_run else nullcontext():
        restate_notes(nullcontext if one_run else lambda: agentwire.run("step"))
    with agentwire.run("again"):
        work(NOTES)
    assert author_of(PLAN, run="again", other_runs=True) is None


@pytest.mark.parametrize("rounds", [2, 30])
def test_a_hand_off_that_is_the_same_each_time_is_written_by_the_planner(rounds):
    for number in range(rounds):
        with agentwire.run(f"planner {number}"):
            plan(PLAN)
        with agentwire.run(f"worker {number}"):
            work(f"Here is your next task. {PLAN}")
    with agentwire.run("shift"):  # so that the oldest run to be read is a planner's, too
        work("Sweep.")
    with agentwire.run("late"):
        work(f"Here is your next task. {PLAN}")
    for run in (f"worker {number}", "late"):
        writer = author_of(PLAN, run=run, other_runs=True).dispatch
        # Of over 50 runs that start in one second, any may be left unread.
        assert writer.call.trace.name.startswith("planner 1" if rounds == 2 else "planner")
