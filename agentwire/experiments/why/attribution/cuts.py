"""From one suspect leaf to a cut: leaves whose joint removal stops the behaviour."""

from __future__ import annotations

from collections.abc import Mapping

from agentwire.experiments.why.attribution.locate import ALREADY, NEVER, Locator
from agentwire.experiments.why.attribution.model import NOTHING, Removed, rate
from agentwire.experiments.why.attribution.priors import favour
from agentwire.experiments.why.attribution.state import Lead, State

_LARGEST = 7  # members that are confirmed one by one
_ALONE, _NO_CUT = 0.65, 0.15  # the chances that a suspect needs no partner, and that it has none
_PROBES = 4
NOT_NEEDED = 0.15  # the share of the rate that is left without a leaf, at the least


def grow(state: State, leaf: int, partners: list[int]) -> Lead | None:
    """The leaf with those partners that stand in for it, or None after a false lead."""
    cut, contexts, retreats = [leaf], [partners], 2
    while len(cut) <= _LARGEST:
        weights = {other: state.priors.weights[other] for other in contexts[-1]}
        weights = favour(weights, state.spare or state.priors.similar(leaf, weights))
        locator = _partner_search(state, frozenset(cut), weights)
        found = locator.run()
        if found == ALREADY:
            return Lead(_pruned(state, cut), locator.belief(ALREADY))
        if found != NEVER and locator.is_sure():
            cut.append(found)
            contexts.append(locator.before(found))
        elif len(cut) > 1 and retreats:
            del cut[-1], contexts[-1]  # the last partner was the false lead
            retreats -= 1
        else:
            return None
    # A cut that keeps growing may be one thing said many times, which is one claim.
    copies = frozenset(cut).union(state.priors.similar(leaf, state.open(state.trials.present)))
    return Lead(sorted(copies), as_group=True) if state.is_low(copies) else None


def cumulative(state: State, leaf: int) -> Lead | None:
    """The leaf and those like it in its place, if they add up: none is needed, and none enough."""
    trials, place = state.trials, state.trials.leaves[leaf].place
    free = [other for other in trials.present if trials.leaves[other].place == place]
    near = state.priors.similar(leaf, free, loosely=True)
    if not near or len(near) > 2 * _LARGEST:
        return None
    group = frozenset({leaf}).union(
        near, *(state.priors.similar(one, free, loosely=True) for one in near)
    )
    members = [leaf, *sorted(group - {leaf})]

    def shows(removed: Removed, share: float) -> bool:
        """Whether the behaviour keeps a share of its rate. A doubtful look is taken again."""
        bar = share * rate(trials.seen(NOTHING))
        for count in (2, _PROBES, 2 * _PROBES, _PROBES**2):
            seen = trials.top_up(removed, count)
            if abs(rate(seen) - bar) * len(seen) > 1 / 2 + share:
                break
        return rate(seen) > bar

    adds_up = (
        2 < len(group) <= 2 * _LARGEST
        and shows(frozenset({leaf}), NOT_NEEDED)
        and not any(shows(group - {one}, 1 / 2) for one in members)
        and all(shows(frozenset({one}), NOT_NEEDED) for one in members)
    )
    return Lead(members, as_group=True) if adds_up else None


def smallest(state: State, cut: list[int]) -> Lead:
    """A cut without its bystanders, where any member may be one."""
    return Lead(_pruned(state, _pruned(state, cut)[::-1]))


def _pruned(state: State, cut: list[int]) -> list[int]:
    """A cut without the members that it can do without."""
    for member in cut[:-1]:
        rest = [other for other in cut if other != member]
        if state.is_low(frozenset(rest)):
            cut = rest
    return cut


def _partner_search(state: State, cut: Removed, weights: Mapping[int, float]) -> Locator:
    """A search for what else must go, once the cut is removed, for the rate to be low."""
    locator = state.inform(Locator(state.trials, weights, cut, never=_NO_CUT, already=_ALONE))
    context, kept = cut.union(weights), state.kept
    for trial in state.trials.log[state.since :]:
        if not trial.removed or not kept.isdisjoint(trial.removed):
            continue
        if cut <= trial.removed and (trial.removed <= context or trial.hits):
            locator.observe([trial])
        elif cut <= trial.removed:  # it may be low for a reason outside the context
            locator.assume([trial] if context <= trial.removed else [], low=True)
        elif trial.removed <= context or (len(cut) > 1 and trial.hits):
            locator.assume([trial], low=False)
    return locator
