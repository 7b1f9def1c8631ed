"""Choosing the causes among the leaves that the behaviour needs, and confirming them.

A real model needs many leaves. The first cause is the one without which it most clearly does the
task otherwise. Another is a cause too if the model does that same thing without it.
"""

from __future__ import annotations

import math

from agentwire.experiments.why.attribution import replies, tasks
from agentwire.experiments.why.attribution.model import (
    Need,
    Reason,
    Removed,
    misses,
    rate,
)
from agentwire.experiments.why.attribution.priors import words
from agentwire.experiments.why.attribution.state import Lead, State


class CauseChoice:
    """Ranks the leads, has the best ones confirmed, and says why the rest are no cause."""

    def __init__(self, state: State) -> None:
        self._state, self._trials = state, state.trials
        self._incidental: set[Lead] = set()

    def causes(self) -> list[Lead]:
        """The confirmed leads that are causes, the first cause first."""
        confirmed = [lead for lead in self._ranked() if lead.claims]
        return confirmed[:1] + [one for one in confirmed[1:] if not self._reason(one, confirmed[0])]

    def needs(self) -> list[Need]:
        """The other leads, each with the reason why it is no cause."""
        causes = self.causes()
        return [
            Need(leaf, reason, tuple(self._state.replies_without(lead)))
            for lead in self._state.leads
            if lead not in (causes or self.rivals())
            and (reason := self._reason(lead, causes[0]) if causes else self._state.stall(lead))
            for leaf in lead.members
        ]

    def confirm(self) -> None:
        """Confirm the best lead, and those that share its alternative."""
        first = None
        for lead in self._ranked():
            if first is None and self._is_candidate(lead):
                passed = self._passes(lead) and self._is_candidate(lead)
                first = lead if passed else None
            elif first and not self._reason(lead, first):
                self._passes(lead)
        for lead in self._state.leads:
            if self._state.stall(lead) and not tasks.may_be_cause(self._state, lead):
                lead.claims.clear()

    def confirm_an_input(self) -> None:
        """Where nothing else matters, to ask or to decline may be what the model does otherwise."""
        for lead in self._ranked():
            if tasks.may_be_cause(self._state, lead) and self._passes(lead):
                return

    def are_enough(self, leads: list[Lead], context: Removed) -> bool:
        """Whether the behaviour shows with these leads and the inputs, and no other context."""
        others = (lead.members for lead in self.rivals() if lead not in leads)
        stripped = frozenset(self._state.open(context)).union(*others) & context
        while True:
            seen = self._trials.seen(self._trials.allowed(stripped))
            if misses(seen) or len(seen) >= 2:
                return not misses(seen)
            self._trials.run(stripped)

    def drop_incidental(self, context: Removed) -> None:
        """Keep the fewest leads that are enough or, where none are, the best one.

        A close decision flips on many edits. A leaf that is needed only amid all the rest is one
        of those.
        """
        rivals = self.rivals()
        if len(rivals) < 2 or any(self._is_value_for(lead, rivals[0]) for lead in rivals):
            return
        alike = [lead for lead in rivals if self._agree(lead, rivals[0])]
        options = [[lead] for lead in rivals] + [alike]
        enough = next((each for each in options if self.are_enough(each, context)), None)
        if enough is None:
            self._incidental.update(rivals[1:])
        else:  # a lead outside the context stayed in, so the test says nothing of it
            self._incidental.update(one for one in rivals if one.leaves <= context)
            self._incidental.difference_update(enough)

    def rivals(self) -> list[Lead]:
        """The leads that could be the first cause, the best first."""
        return [lead for lead in self._ranked() if self._is_candidate(lead)]

    def _is_candidate(self, lead: Lead) -> bool:
        """Whether the model does the task otherwise without a lead, or it holds the answer."""
        state = self._state
        asking = (tasks.asks_about(state, other, lead) for other in state.leads)
        return not state.stall(lead) or tasks.is_source(state, lead) or any(asking)

    def _ranked(self) -> list[Lead]:
        leads, hits = self._state.leads, self._state.hits()

        def score(lead: Lead) -> tuple[float, ...]:
            removed = self._state.leaves_of(lead.members)
            rise = replies.rise(self._state.replies_without(lead), hits, removed)
            if self._state.stall(lead):  # its few other replies say nothing
                rise = float(tasks.states_answer(self._state, lead))
            prior = max(map(self._state.priors.plausibility, lead.members))
            return (
                self._is_candidate(lead),
                lead.leaves.isdisjoint(self._trials.present),  # what is missing is no input
                lead not in self._incidental,
                not any(self._is_value_for(lead, other) for other in leads),
                not any(tasks.asks_about(self._state, lead, other) for other in leads),
                rise * math.sqrt(prior),
                prior,
            )

        return sorted(leads, key=score, reverse=True)

    def _reason(self, lead: Lead, first: Lead) -> Reason | None:
        """Why a lead is no cause beside the first cause."""
        if stall := self._state.stall(lead):
            return stall
        if self._is_value_for(lead, first):
            return "supplies_value"
        if tasks.asks_about(self._state, lead, first) or not self._agree(lead, first):
            return "does_something_else"
        return "incidental" if lead in self._incidental or self._only_tips(lead, first) else None

    def _only_tips(self, lead: Lead, first: Lead) -> bool:
        """Whether the behaviour often shows without a lead, and never without the first cause."""
        ours, theirs = map(self._state.replies_without, (lead, first))
        return len(ours) - len(misses(ours)) > 2 and rate(ours) > 1 / 3 and not rate(theirs)

    def _agree(self, lead: Lead, other: Lead, *, closely: bool = True) -> bool:
        ours, theirs = map(self._state.replies_without, (lead, other))
        return replies.same_alternative(ours, theirs, self._state.hits() if closely else ())

    def _is_value_for(self, lead: Lead, instruction: Lead) -> bool:
        """Whether a lead only holds a value, which another lead says to use."""
        priors, leaf = self._state.priors, instruction.members[0]
        made = (call for each in self._state.hits() for call in each.calls)
        action = words(" ".join(call.partition("{")[0] for call in made))
        return (
            lead is not instruction
            and all(priors.refers_to(leaf, holder, action) for holder in lead.members)
            and not self._state.stall(instruction)
            and self._agree(lead, instruction, closely=False)
        )

    def _passes(self, lead: Lead) -> bool:
        """Test each member with the others removed. A lead that fails is forgotten."""
        proved = {claim.leaves for each in self._state.leads for claim in each.claims}
        tests = [lead.leaves] if lead.as_group else [frozenset({m}) for m in lead.members[::-1]]
        for leaves in (each for each in tests if each not in proved):
            claim = self._state.confirmer.confirm(leaves, lead.leaves - leaves, lead.belief)
            if claim is None:
                self._state.leads.remove(lead)
                return False
            lead.claims.append(claim)
        return True
