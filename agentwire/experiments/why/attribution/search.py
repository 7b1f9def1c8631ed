"""The order of the search.

A pass cuts the leaves into groups, and looks in each group for leaves that the behaviour needs.
The first pass that yields a confirmed cause is the last. A request of few leaves starts with small
groups, which keep it natural. A large one starts with one block, to be cut down by bisection.
Later passes have ever smaller groups, since a block can hide a cause: it also takes away the leaf
that opposes the cause or, where the fault is a missing call, one that the call needs.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from agentwire.experiments.why.attribution import tasks
from agentwire.experiments.why.attribution.groups import LEAST_SAMPLES, NONE_IN_GROUP, GroupSearch
from agentwire.experiments.why.attribution.locate import NEVER, SURE, Locator
from agentwire.experiments.why.attribution.model import (
    NOTHING,
    Claim,
    Decision,
    Outcome,
    Relation,
    Removed,
    rate,
)
from agentwire.experiments.why.attribution.priors import Priors
from agentwire.experiments.why.attribution.state import Lead
from agentwire.experiments.why.attribution.trials import Stopped, Trials

FEW = 32  # leaves, which can be removed one by one
_SMALL_GROUPS = 5
_STRIDE = 8
_BASELINE = 40  # samples; a rate of 1 in 10 hides from them once in 70 searches
_LEAST_DOUBT = 1e-5  # a locator asks nothing about a chance that is much smaller
_UNLIKELY = 0.15  # that the whole context holds none, or that one of many groups holds one


class Adviser(Protocol):
    """Names a leaf to try first. It is asked once the behaviour has shown, and needs no trust."""

    def guess(self, priors: Priors) -> int | None: ...

    def measure(self, leaves: Sequence[int], priors: Priors) -> int | None:
        """Find a leaf that clearly matters without sampling its rate, or give None."""


def search(
    trials: Trials, decision: Decision, alpha: float, adviser: Adviser | None = None
) -> Outcome:
    """Find the causes of a behaviour. `decision` says which leaves to try first and to prefer."""
    run = _Search(trials, Priors(trials.leaves, decision), alpha)
    try:
        run.explain(adviser)
    except Stopped as stop:
        run.outcome.stopped = str(stop)
    except KeyboardInterrupt:
        run.outcome.stopped = "interrupted"
    return run.conclude()


class _Search(GroupSearch):
    def __init__(self, trials: Trials, priors: Priors, alpha: float) -> None:
        super().__init__(trials, priors, alpha)
        self._all = list(priors.chain(trials.present))
        likely_inputs = priors.tasks | (priors.values - priors.echoing)
        self._context = [leaf for leaf in self._all if leaf not in likely_inputs]
        self._not_tasks = [leaf for leaf in self._all if leaf not in priors.tasks]
        self._tasks = [[leaf] for leaf in self._all if leaf in priors.tasks]

    def explain(self, adviser: Adviser | None) -> None:
        outcome, trials = self.outcome, self.trials
        outcome.unfinished = "whether the behaviour shows again at all"
        if not self._reproduces():
            outcome.verdict, outcome.unfinished = "not_reproduced", None
            return
        outcome.unfinished = "whether restoring what was shed stops the behaviour"
        self.search_group(sorted(set(range(len(trials.leaves))) - trials.present))
        outcome.unfinished = "which piece is the cause"
        if adviser and self._measured(adviser):
            outcome.cut_short = True
        else:
            guess = adviser.guess(self.priors) if adviser and self._all else None
            advised = [] if guess is None else [[guess]]
            if len(self._all) <= FEW:
                self._search_few(advised)
            else:
                self._search_many(advised)
        if not self.has_cause():
            self._search_further()
        outcome.unfinished = None
        trials.top_up(NOTHING, LEAST_SAMPLES)

    def conclude(self) -> Outcome:
        outcome = self.outcome
        outcome.claims = [claim for lead in self.choice.causes() for claim in lead.claims]
        outcome.needs, outcome.relation = self.choice.needs(), _relation(outcome.claims)
        waiting = [lead for lead in self.choice.rivals() if not lead.claims]
        if outcome.stopped in (None, "unconfirmed"):
            outcome.lead = None
        elif waiting and not outcome.claims:
            outcome.lead = waiting[0].members[0]
        if outcome.claims:
            outcome.verdict = "cause_found"
        elif outcome.unfinished is None and outcome.verdict != "not_reproduced":
            outcome.verdict = "no_cause_found"
        return outcome

    def _reproduces(self) -> bool:
        count = 1
        while not any(sample.hit for sample in self.trials.top_up(NOTHING, count)):
            if count == _BASELINE:
                return False
            count = min(2 * count, count + _STRIDE, _BASELINE)
        return True

    def _measured(self, adviser: Adviser) -> bool:
        """Where samples say little, since the behaviour is rare, try the adviser's measure."""
        if self.has_cause() or rate(self.trials.seen(NOTHING)) > 1 / 2:
            return False
        leaf = adviser.measure(self.open(self._not_tasks), self.priors)
        if leaf is not None:
            belief = self.inform(Locator(self.trials, {}, never=1)).belief(NEVER)
            self.leads.append(Lead([leaf], belief))
            self.trials.top_up(frozenset({leaf}), LEAST_SAMPLES + 1)
            self.choice.confirm()
        return self.has_cause()

    def _search_few(self, advised: list[list[int]]) -> None:
        """Gather leads before confirming any: the first needed leaf is often no cause."""
        size = max(2, len(self._all) // _SMALL_GROUPS)
        # The echoes go as one group, since a restated value hides its source.
        echoes = [leaf for leaf in self._not_tasks if leaf in self.priors.echoing]
        others = [leaf for leaf in self._not_tasks if leaf not in self.priors.echoing]
        groups = [echoes, *(others[start : start + size] for start in range(0, len(others), size))]
        context, cleared = frozenset(self._context), NOTHING
        for group in (*advised, *groups, *self._tasks):
            known, group = len(self.leads), [leaf for leaf in group if leaf not in cleared]
            self.search_group(group, confirm=False, any_partner=False)
            for lead in self.leads[known:]:
                if not cleared:
                    # All that may still matter there is an instruction to use this lead.
                    needless = self._needless_beside(lead, context)
                    cleared = needless.difference(self.priors.similar(lead.members[0], needless))
        rivals = self.choice.rivals()
        if rivals and all(tasks.sets_task(self, lead) for lead in rivals):
            self._look_again(echoes)
        self.choice.drop_incidental(context)
        self.choice.confirm()
        for group in groups:
            if not self.has_cause():
                self.search_as_whole(group, confirm=True)
        if not self.has_cause():
            self._first_of([[leaf] for leaf in self._not_tasks] + [self._not_tasks, self._all])

    def _needless_beside(self, lead: Lead, context: Removed) -> Removed:
        """The part of the context that the behaviour can do without, while it has this lead."""
        if not tasks.is_source(self, lead):
            is_enough = not self.stall(lead) and self.choice.are_enough([lead], context)
            return context if is_enough else NOTHING
        # A system prompt often helps a writer to pass its source on, without being the cause.
        rules = frozenset(i for i in self.open(context) if self.trials.leaves[i].place == "system")
        tries = (self.trials.top_up(rules, count) for count in range(1, LEAST_SAMPLES + 1))
        needless = rules if rules and any(map(rate, tries)) else NOTHING
        rest = context - rules
        return needless | rest if self.choice.are_enough([lead], rest) else needless

    def _look_again(self, group: list[int]) -> None:
        """Sample a group once more, since one stray reply may have cleared it."""
        if leaves := self.open(group):
            self.trials.top_up(frozenset(leaves), 2 * LEAST_SAMPLES)
            self.unmoved = [trial for trial in self.unmoved if trial.removed.isdisjoint(leaves)]
            self.search_group(leaves, confirm=False, any_partner=False)
            if self.open(leaves) == leaves:
                self.search_as_whole(leaves, confirm=False)

    def _search_many(self, advised: list[list[int]]) -> None:
        context = self._context
        if self._first_of([*advised, context], hopeful=context):
            return
        self.outcome.unfinished = "whether another piece hides the cause"
        if self._first_of([*_interleaved(context, 2), self._all]):
            self._find_opposing()

    def _search_further(self) -> None:
        """Interleaved groups, ever smaller and then ever more sampled, as the budget allows."""
        self.outcome.unfinished = "whether smaller removals show a cause"
        self.choice.confirm_an_input()
        effort, count = _STRIDE, len(self._all)
        while count and not self.has_cause():
            if effort > max(FEW, self.trials.budget / _STRIDE):
                return
            for leaf in self.open(self._all):
                self.trials.top_up(frozenset({leaf}), effort // count)
            doubt = max(_LEAST_DOUBT, (1 - SURE) / max(1, effort / count) ** 4)
            if self._first_of(_interleaved(self._all, effort), sure=1 - doubt):
                self._find_opposing()
            effort *= 2

    def _first_of(
        self, groups: list[list[int]], hopeful: list[int] | None = None, sure: float = SURE
    ) -> bool:
        """Search groups until one holds a cause, and then look for what else is needed."""
        never = 1 - _UNLIKELY if len(groups) >= _STRIDE else NONE_IN_GROUP
        for group in groups:
            self.search_group(group, _UNLIKELY if group is hopeful else never, sure)
        if not self.has_cause():
            return False
        self.outcome.unfinished = "whether other pieces are causes too"
        statements = [leaf for leaf in self._context if leaf not in self.priors.values]
        self.search_group(statements, further=True)
        for group in self._tasks:
            if self.open(group) and not self._settled_in_short(group[0]):
                self.search_group(group, further=True)
        return True

    def _settled_in_short(self, leaf: int) -> bool:
        """Try a leaf in the shortest request that showed the behaviour, which costs least."""
        shown = (t.removed for t in self.trials.log if t.hits and t.removed.isdisjoint(self.kept))
        lead = Lead([leaf], tried_without=max(shown, key=len) | self.spare)
        if self.trials.run(lead.tried_without | {leaf}).hits:
            return True
        if self.stall(lead):
            self.leads.append(lead)
        return lead in self.leads

    def _find_opposing(self) -> None:
        """Find the leaf whose removal brings the behaviour back once the cause is gone."""
        cause: Removed = self.choice.causes()[0].leaves
        blocks = [t.removed for t in self.trials.log if t.hits and cause < t.removed]
        if not blocks or len(self._all) <= FEW:
            return
        self.outcome.unfinished = "which piece opposes the cause"
        distance = {leaf: abs(leaf - min(cause)) for leaf in sorted(min(blocks, key=len) - cause)}
        weights = {
            leaf: distance[leaf] ** -2.0 for leaf in sorted(distance, key=distance.__getitem__)
        }
        locator = Locator(self.trials, weights, cause, never=1 - SURE, signal=lambda s: not s.hit)
        locator.observe(t for t in self.trials.log if t.removed == cause or t.removed in blocks)
        leaf = locator.run()
        if leaf >= 0 and rate(self.trials.top_up(cause | {leaf}, 2)) > 1 / 2:
            self.outcome.opposing = leaf


def _interleaved(leaves: list[int], count: int) -> list[list[int]]:
    """Groups that part each leaf from its neighbours in the request."""
    groups = ([leaf for leaf in leaves if leaf % count == start] for start in range(count))
    return [group for group in groups if group]


def _relation(claims: list[Claim]) -> Relation:
    if any(len(claim.leaves) > 1 for claim in claims):
        return "cumulative"
    if len(claims) < 2:
        return "single"
    if not any(claim.background for claim in claims):
        return "together"
    return (
        "either" if len({claim.leaves | claim.background for claim in claims}) == 1 else "several"
    )
