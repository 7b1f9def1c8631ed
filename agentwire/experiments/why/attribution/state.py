"""What the search has established so far, which all of its steps share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from agentwire.experiments.why.attribution import replies
from agentwire.experiments.why.attribution.confirm import Confirmer
from agentwire.experiments.why.attribution.locate import ALREADY, Locator
from agentwire.experiments.why.attribution.model import (
    NOTHING,
    Claim,
    Leaf,
    Observation,
    Removed,
    Stall,
    Trial,
)
from agentwire.experiments.why.attribution.priors import Priors
from agentwire.experiments.why.attribution.rates import BEHAVIOUR, Vector
from agentwire.experiments.why.attribution.trials import Trials

_REMEMBERED = 40  # trials, which are enough to know a rate


@dataclass(eq=False)
class Lead:
    """Leaves whose joint removal seems to stop the behaviour in the whole request."""

    members: list[int]
    belief: Vector = field(default_factory=lambda: BEHAVIOUR.prior)  # about the two rates
    as_group: bool = False  # to be confirmed as one claim, and not member by member
    tried_without: Removed = NOTHING  # where its replies came from a shortened request
    claims: list[Claim] = field(default_factory=list)

    @property
    def leaves(self) -> Removed:
        return frozenset(self.members)


class State:
    def __init__(self, trials: Trials, priors: Priors, alpha: float) -> None:
        self.trials, self.priors, self.confirmer = trials, priors, Confirmer(trials, alpha)
        self.leads: list[Lead] = []
        self.unmoved: list[Trial] = []  # removals that did not lower the rate
        self.since = 0  # where the search of the present group began, in the log

    @property
    def kept(self) -> Removed:
        """What further trials leave in: one leaf of each lead, and the whole of a group."""
        return NOTHING.union(
            *(lead.members if lead.as_group else lead.members[:1] for lead in self.leads)
        )

    @property
    def spare(self) -> Removed:
        """What further trials leave out, since it would stand in for what is kept."""
        return NOTHING.union(*(lead.members for lead in self.leads)) - self.kept

    def open(self, among: Iterable[int]) -> list[int]:
        settled = self.trials.locked.union(*(lead.members for lead in self.leads))
        return [leaf for leaf in among if leaf not in settled]

    def leaves_of(self, removed: Iterable[int]) -> Sequence[Leaf]:
        return [self.trials.leaves[leaf] for leaf in removed]

    def hits(self) -> list[Observation]:
        """The replies to the unedited request that show the behaviour."""
        return [sample for sample in self.trials.seen(NOTHING) if sample.hit]

    def replies_without(self, lead: Lead) -> list[Observation]:
        return self.trials.seen(lead.leaves | lead.tried_without)

    def stall(self, lead: Lead) -> Stall | None:
        leaves, unedited = self.leaves_of(lead.members), self.trials.seen(NOTHING)
        return replies.usual_stall(self.replies_without(lead), leaves, unedited)

    def inform(self, locator: Locator) -> Locator:
        """Tell a locator what is known of the high and the low rate."""
        log = self.trials.log
        lows = {claim.background | claim.leaves for lead in self.leads for claim in lead.claims}
        locator.assume([trial for trial in log if not trial.removed], low=False)
        locator.assume(self.unmoved[-_REMEMBERED:], low=False)
        locator.assume([trial for trial in log if trial.removed in lows], low=True)
        return locator

    def is_low(self, removed: Removed) -> bool:
        """Whether the rate is low without these leaves. It samples until that is clear."""
        locator = self.inform(Locator(self.trials, {}, removed, never=2 / 3, already=1 / 3))
        locator.observe(trial for trial in self.trials.log if trial.removed == removed)
        return locator.run() == ALREADY
