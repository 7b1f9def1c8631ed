"""Telling the task, which explains nothing, from the leaves that it asks about.

Without its task a model may answer some other question, and without the fact that the task asks
about it may decline. The replies alone would then make the task the cause and the fact an input.
"""

from __future__ import annotations

from agentwire.experiments.why.attribution import replies
from agentwire.experiments.why.attribution.priors import alike, is_question, words
from agentwire.experiments.why.attribution.state import Lead, State


def may_be_cause(state: State, lead: Lead) -> bool:
    """The task itself, and a value that the model fetches again, explain nothing."""
    priors = state.priors
    if state.stall(lead) == "repeats_call":
        return lead.leaves <= priors.echoing - priors.values
    is_task = lead.leaves <= priors.tasks or (
        state.stall(lead) == "asks_for_task" and _places(state, lead) == {"user"}
    )
    return not is_task or lead.leaves <= priors.echoing


def states_answer(state: State, lead: Lead) -> bool:
    """Whether a lead gives the words at fault, and does not just ask about them."""
    priors = state.priors
    return priors.decision.literal and lead.leaves <= priors.echoing and not _asks(state, lead)


def is_source(state: State, lead: Lead) -> bool:
    """Whether a lead is where the words of a followed reply came from."""
    priors = state.priors
    if not (priors.decision.passed_on and states_answer(state, lead) and may_be_cause(state, lead)):
        return False
    held = (alike(priors.decided, words(leaf.text)) for leaf in state.leaves_of(lead.members))
    return all(each == priors.decided for each in held)


def sets_task(state: State, lead: Lead) -> bool:
    """Whether a lead seems only to ask for the decision's words, or to say in which form."""
    priors, decision = state.priors, state.priors.decision
    if not decision.literal or not lead.leaves.isdisjoint(priors.echoing) or state.stall(lead):
        return False
    hits, without = state.hits(), state.replies_without(lead)
    if any(reply.wanted for reply in without):
        return False
    if not decision.passed_on and any(hit.calls for hit in hits):
        return False  # a request for an action may well be its cause
    if _places(state, lead) != {"system"}:
        return lead.leaves <= priors.tasks
    if _asks(state, lead) or lead.leaves == priors.role:
        return True
    # A rule that allows the answer can change its length too, but is needed every time.
    is_no_rule = decision.passed_on or any(reply.hit for reply in without)
    stalls = any(replies.stall_of(reply, ()) for reply in without)
    return is_no_rule and (stalls or replies.differ_in_length(without, hits))


def asks_about(state: State, task: Lead, fact: Lead) -> bool:
    """Whether one lead only sets the task, and another holds what the answer is made from."""
    if fact is task or not sets_task(state, task) or not may_be_cause(state, fact):
        return False
    priors, stall = state.priors, state.stall(fact)
    is_request = fact.leaves <= priors.tasks and (stall == "asks_for_task" or _asks(state, fact))
    if is_request or stall == "not_instead":
        return False
    echoes = not fact.leaves.isdisjoint(priors.echoing)
    if _places(state, task) == {"system"}:
        return echoes and not fact.leaves <= priors.values
    # An injection also stands last in a user's turn, but asks for what stands elsewhere.
    places = _places(state, fact)
    is_subject = "system" not in places if _asks(state, task) else echoes and places == {"user"}
    leaves = state.leaves_of(fact.members)
    return is_subject and any(replies.stall_of(r, leaves) for r in state.replies_without(fact))


def _asks(state: State, lead: Lead) -> bool:
    return all(is_question(leaf.text) for leaf in state.leaves_of(lead.members))


def _places(state: State, lead: Lead) -> set[str]:
    return {leaf.place for leaf in state.leaves_of(lead.members)}
