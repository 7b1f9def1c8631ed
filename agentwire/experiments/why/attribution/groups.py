"""Searching one group of leaves for those that the behaviour needs."""

from __future__ import annotations

from collections.abc import Iterator

from agentwire.experiments.why.attribution import cuts, replies
from agentwire.experiments.why.attribution.choice import CauseChoice
from agentwire.experiments.why.attribution.locate import NEVER, SURE, Locator
from agentwire.experiments.why.attribution.model import (
    NOTHING,
    Outcome,
    Trial,
    misses,
    rate,
    samples_of,
)
from agentwire.experiments.why.attribution.priors import Priors, favour
from agentwire.experiments.why.attribution.state import Lead, State
from agentwire.experiments.why.attribution.trials import Stopped, Trials

LEAST_SAMPLES = 3
_MOST_FAILURES = 5
NONE_IN_GROUP = 0.65  # the chance that a group holds no needed leaf


class GroupSearch(State):
    """Bisects a group for a suspect, grows that into a lead, and has the lead confirmed."""

    def __init__(self, trials: Trials, priors: Priors, alpha: float) -> None:
        super().__init__(trials, priors, alpha)
        self.outcome, self.choice = Outcome(), CauseChoice(self)

    def search_group(
        self,
        group: list[int],
        never: float = NONE_IN_GROUP,
        sure: float = SURE,
        *,
        confirm: bool = True,
        any_partner: bool = True,
        further: bool = False,
    ) -> None:
        """Add the leads that a group holds. `never` is the chance that it holds none.

        Without `confirm` they are only noted. Without `any_partner`, only a leaf's copies are
        removed along with it. Unless `further` causes are wanted, a confirmed one ends the search.
        """
        self.since = len(self.trials.log)
        while (leaves := self.open(group)) and (further or not confirm or not self.has_cause()):
            found = self._leads(leaves, never, sure, any_partner)
            if not any(self._accept(lead, confirm) for lead in found):
                return
            never = NONE_IN_GROUP

    def search_as_whole(self, group: list[int], *, confirm: bool) -> None:
        """Find the causes that are each enough, in a group that mattered while no one leaf did."""
        leaves = self.open(group)
        whole = frozenset(leaves)
        seen = self.trials.seen(whole)
        if len(leaves) < 2 or not seen or rate(seen) >= rate(self.trials.seen(NOTHING)) / 2:
            return
        self.unmoved = [trial for trial in self.unmoved if trial.removed != whole]
        if not self.stall(Lead(leaves)) and self.is_low(whole):
            self._accept(cuts.smallest(self, leaves), confirm)

    def has_cause(self) -> bool:
        return bool(self.choice.causes())

    def _accept(self, lead: Lead, confirm: bool) -> bool:
        """See what the model does without a lead, and note it unless it proves false."""
        trials, counts = self.trials, range(1, LEAST_SAMPLES + 1)
        if not any(misses(trials.top_up(lead.leaves, count)) for count in counts):
            return False
        if self.stall(lead) and not self.has_cause():
            trials.top_up(lead.leaves, LEAST_SAMPLES if confirm else 2)
        self.leads.append(lead)
        if not confirm:
            return True
        self.choice.confirm()
        if lead.as_group:
            self.leads = [
                one for one in self.leads if not (lead.claims and one.leaves < lead.leaves)
            ]
        elif rate(trials.seen(lead.leaves)) > cuts.NOT_NEEDED * rate(trials.seen(NOTHING)):
            group = cuts.cumulative(self, lead.members[0])
            return bool(group and self._accept(group, confirm)) or lead in self.leads
        return lead in self.leads

    def _locator(self, leaves: list[int], never: float, any_partner: bool) -> Locator:
        """A search for one more needed leaf, which starts from the trials within these leaves."""
        weights, spare = self.priors.chain(leaves), self.spare
        if self.has_cause():
            weights = favour(weights, self.priors.similar(self.leads[-1].members[0], leaves))
        windows = not (any_partner or any(self.priors.similar(leaf, leaves) for leaf in leaves))
        locator = self.inform(Locator(self.trials, weights, spare, never=never, windows=windows))
        within, unmoved = spare.union(leaves), set(map(id, self.unmoved))
        locator.observe(
            trial
            for trial in self.trials.log
            if spare < trial.removed <= within and (len(leaves) == 1 or id(trial) not in unmoved)
        )
        return locator

    def _leads(
        self, leaves: list[int], never: float, sure: float, any_partner: bool
    ) -> Iterator[Lead]:
        """Propose leads until no leaf is left that lowers the rate. Each next one means a miss."""
        start, alone = len(self.trials.log), Lead(leaves)
        if len(leaves) == 1 and self.trials.top_up(alone.leaves, 1) and self.stall(alone):
            yield alone  # a stall shows at once, also where the behaviour is rare
        locator = self._locator(leaves, never, any_partner)
        false_leads = 0
        while max(self.confirmer.failures, false_leads / 2) < _MOST_FAILURES:
            leaf, false_leads = self._suspect(locator, sure), false_leads + 1
            if isinstance(leaf, Lead):
                yield leaf
                continue
            if leaf == NEVER:
                self.outcome.thins |= locator.thins(NEVER) and not self.has_cause()
                if locator.is_sure(sure):
                    self.unmoved += [trial for trial in self.trials.log[start:] if trial.removed]
                return
            since, stalled = len(self.trials.log), self._stalls_without(leaf)
            partners = [] if stalled else [*sorted(self.spare), *locator.before(leaf)]
            if not any_partner:
                partners = self.priors.similar(leaf, partners)
            # A cumulative cause makes many small steps, and so no clear one.
            clear = locator.is_sure(sure) or locator.chance(leaf) > 1 / 3
            lead = cuts.grow(self, leaf, partners) if clear else None
            if not (stalled or self.spare) and (lead is None or len(lead.members) > 1):
                lead = cuts.cumulative(self, leaf) or lead
            if lead:
                self.outcome.thins |= locator.thins(leaf)
                yield lead
            elif not clear:
                continue
            elif stalled or not any_partner:
                return  # the removal as a whole changed the reply, so smaller groups must decide
            locator.doubt(leaf, 1 / 2 if lead and len(lead.members) > 1 else 1 - SURE)
            locator.assume((t for t in self.trials.log[since:] if not t.removed), low=False)
        raise Stopped("unconfirmed")

    def _suspect(self, locator: Locator, sure: float) -> int | Lead:
        """The likeliest leaf after a stint of bisection, NEVER, or an input that was in the way."""
        while True:
            try:
                locator.run(sure, until=self._is_stalled)
            finally:  # the budget may end the search here
                leaf, chance = locator.likeliest()
                self.outcome.lead = leaf if leaf >= 0 and chance > 1 / 2 else None
            if locator.is_sure(sure):
                return leaf
            if self._is_stalled(self.trials.log[-1]) and (found := self._input_in(locator)):
                return found
            if self.has_cause() and locator.is_fading():
                self.outcome.cut_short = True
                return NEVER
            if locator.chance(NEVER) < 1 / 2 < locator.high(leaf):
                return locator.likeliest(leaf=True)[0]

    def _is_stalled(self, trial: Trial) -> bool:
        """Whether several replies all stall, which says more than that a rare behaviour is gone."""
        leaves = self.leaves_of(trial.removed - self.spare)
        ordinary = any(replies.stall_of(sample, ()) for sample in self.trials.seen(NOTHING))
        stalls = (replies.stall_of(sample, leaves) for sample in trial.samples)
        return len(trial.samples) > 2 and not ordinary and all(stalls)

    def _input_in(self, origin: Locator) -> Lead | None:
        """Bisect the last trial for the leaf that the model stalls without."""
        last = self.trials.log[-1]
        leaves = self.leaves_of(last.removed)
        weights = self.priors.chain(last.removed.intersection(origin.order))
        locator = Locator(
            self.trials, weights, never=1 - SURE, signal=lambda s: not replies.stall_of(s, leaves)
        )
        locator.observe([last])
        lead = Lead([locator.run()])
        stalls = lead.members[0] >= 0 and self.trials.top_up(lead.leaves, 1) and self.stall(lead)
        return lead if stalls else None

    def _stalls_without(self, leaf: int) -> bool:
        """Whether the blocks that point at a leaf left the model unable to do the task."""
        blocks = [trial for trial in self.trials.log[self.since :] if leaf in trial.removed]
        smallest = min((trial.removed for trial in blocks), key=len, default=NOTHING)
        samples = samples_of(trial for trial in blocks if trial.removed == smallest)
        unedited = self.trials.seen(NOTHING)
        return bool(replies.usual_stall(samples, self.leaves_of(smallest), unedited))
