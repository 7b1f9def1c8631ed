"""What the search takes and what it finds. Leaves go by their index."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

Removed = frozenset[int]
Place = Literal["system", "user", "assistant", "arguments", "result", "description", "shed"]
Relation = Literal["single", "together", "either", "several", "cumulative"]
Verdict = Literal["cause_found", "no_cause_found", "not_reproduced", "inconclusive"]
Stall = Literal["repeats_call", "asks_for_task", "declines", "not_instead"]
Reason = Stall | Literal["supplies_value", "does_something_else", "incidental"]

NOTHING: Removed = frozenset()


@dataclass(frozen=True)
class Leaf:
    """One thing that can be taken away. To take away a `shed` leaf is to put it back."""

    text: str
    place: Place
    message: int | None = None
    fetched_by: str | None = None  # the call whose result holds it, spelt as in Observation.calls


@dataclass(frozen=True)
class Decision:
    """The behaviour in words: the recorded call, or the words matched."""

    text: str
    literal: bool = False  # the fault is to give these very words, and not a style or an action
    passed_on: bool = False  # they are the part of a reply that misled a later dispatch


@dataclass(frozen=True)
class Observation:
    """One reply: whether it shows the behaviour, and what it does."""

    hit: bool
    text: str = ""
    calls: tuple[str, ...] = ()
    number: int = 0  # lets the oracle find the whole reply again
    wanted: bool | None = None  # whether it is what the user said should have happened


@dataclass(frozen=True)
class Trial:
    """The replies to one variant of the request."""

    removed: Removed
    samples: tuple[Observation, ...]

    @property
    def hits(self) -> int:
        return sum(sample.hit for sample in self.samples)


@dataclass(frozen=True)
class Claim:
    """Removing `leaves` lowers the rate, once `background` is removed. It has been confirmed."""

    leaves: Removed
    background: Removed
    kept: tuple[Observation, ...]
    dropped: tuple[Observation, ...]
    e_value: float

    @property
    def effect(self) -> float:
        return rate(self.kept) - rate(self.dropped)


@dataclass(frozen=True)
class Need:
    """A leaf that the behaviour needs, and that is not called a cause."""

    leaf: int
    reason: Reason
    dropped: tuple[Observation, ...]


@dataclass
class Outcome:
    verdict: Verdict = "inconclusive"
    claims: list[Claim] = field(default_factory=list)
    relation: Relation = "single"
    needs: list[Need] = field(default_factory=list)
    opposing: int | None = None  # a leaf without which the behaviour needs no cause
    thins: bool = False  # the rate falls with the share removed, whichever leaves those are
    cut_short: bool = False  # the search for further causes ended without ruling them out
    lead: int | None = None  # the likeliest leaf, where the search stopped before confirming it
    unfinished: str | None = None  # the step that the search did not complete
    stopped: str | None = None  # and the reason


def rate(samples: Iterable[Observation]) -> float:
    hits = [sample.hit for sample in samples]
    return sum(hits) / len(hits) if hits else 0.0


def misses(samples: Iterable[Observation]) -> list[Observation]:
    return [sample for sample in samples if not sample.hit]


def samples_of(trials: Iterable[Trial]) -> list[Observation]:
    return [sample for trial in trials for sample in trial.samples]
