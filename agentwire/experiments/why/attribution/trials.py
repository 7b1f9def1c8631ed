"""The one way to the model: it keeps the budget and the log, and steers around refusals."""

from __future__ import annotations

import random
from collections.abc import Callable, Sequence

from agentwire.experiments.why.attribution.model import (
    Leaf,
    Observation,
    Removed,
    Trial,
    samples_of,
)

Oracle = Callable[[Removed, int, bool], Sequence[Observation]]
"""Gives exactly n new samples without the leaves. The flag says that they are to confirm."""


class Refused(Exception):
    """The oracle's answer where the provider takes a variant for an invalid request."""


class Stopped(Exception):
    """No more samples can be had. The argument is the reason, such as `budget`."""


class Trials:
    """Runs variants of one request, and holds the replies so far."""

    def __init__(self, leaves: Sequence[Leaf], oracle: Oracle, budget: int, seed: str) -> None:
        self.leaves = leaves
        self.present = frozenset(i for i, leaf in enumerate(leaves) if leaf.place != "shed")
        self.log: list[Trial] = []
        self.spent = 0
        self.locked: set[int] = set()  # leaves that the provider will not do without
        self._spared: list[tuple[Removed, int]] = []  # a leaf stays wherever all these would go
        self._oracle, self.budget, self._seed = oracle, budget, seed

    def run(self, removed: Removed, n: int = 1, *, confirming: bool = False) -> Trial:
        """Sample without as many of the leaves as the provider allows."""
        while True:
            removed = self.allowed(removed)
            try:
                trial = Trial(removed, self._draw(removed, n, confirming))
            except Refused:
                self._learn_refusal(removed)
            else:
                self.log.append(trial)
                return trial

    @property
    def is_limited(self) -> bool:
        """Whether the provider refuses some leaves together that it lets go one by one."""
        return bool(self._spared)

    def allowed(self, removed: Removed) -> Removed:
        if self.locked:
            removed -= self.locked
        for refused, leaf in self._spared:
            if refused <= removed:
                removed -= {leaf}
        return removed

    def seen(self, removed: Removed) -> list[Observation]:
        """Every sample so far of exactly this variant."""
        return samples_of(trial for trial in self.log if trial.removed == removed)

    def top_up(self, removed: Removed, count: int) -> list[Observation]:
        """Every sample of a variant, after drawing what it lacks of `count`."""
        if (lacking := count - len(self.seen(removed))) > 0:
            self.run(removed, lacking)
        return self.seen(removed)

    def share(self, removed: Removed) -> float:
        """How much of the request is gone."""
        return len(removed & self.present) / max(1, len(self.present))

    def random(self, purpose: str) -> random.Random:
        """Chance that is independent of the replies, and the same whenever the search repeats."""
        return random.Random(f"{self._seed}/{purpose}/{len(self.log)}")

    def charge(self) -> None:
        """Take a sample from the budget that is no trial of the request."""
        self._require(1)
        self.spent += 1

    def _require(self, n: int) -> None:
        if self.spent + n > self.budget:
            raise Stopped("budget")

    def _draw(self, removed: Removed, n: int, confirming: bool) -> tuple[Observation, ...]:
        self._require(n)
        try:
            samples = tuple(self._oracle(removed, n, confirming))
        except Refused:
            self.spent += 1  # so that the budget also ends a search that is always refused
            raise
        self.spent += n
        return samples

    def _learn_refusal(self, removed: Removed) -> None:
        """Bisect for a leaf whose removal makes the variant invalid."""
        if not removed:
            raise Stopped("refused")
        order = sorted(removed)
        valid, invalid = 0, len(order)
        while invalid - valid > 1:
            middle = (valid + invalid) // 2
            if self._refuses(frozenset(order[:middle])):
                invalid = middle
            else:
                valid = middle
        leaf = order[valid]
        if valid == 0 or self._refuses(frozenset({leaf})):
            self._lock(leaf)
        else:
            mates = self._message_of(leaf).intersection(order[:invalid])
            self._spared.append((mates if len(mates) > 1 else frozenset(order[:invalid]), leaf))

    def _lock(self, leaf: int) -> None:
        """Two locked leaves in a message suggest a signature, which covers all of it."""
        mates = self._message_of(leaf)
        signed = self.leaves[leaf].message is not None and mates & self.locked
        self.locked |= mates if signed else {leaf}

    def _message_of(self, leaf: int) -> Removed:
        own = self.leaves[leaf]
        return frozenset(
            i
            for i, other in enumerate(self.leaves)
            if (other.message, other.place) == (own.message, own.place)
        )

    def _refuses(self, removed: Removed) -> bool:
        try:
            self._draw(removed, 1, False)
        except Refused:
            return True
        return False
