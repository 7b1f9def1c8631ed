"""What a sampler needs of those who watch its progress or test its samples."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from agentwire._util.jsonio import Json
from agentwire.experiments.sampling.estimate import Estimate, JudgeEstimate
from agentwire.experiments.sampling.samples import Sample
from agentwire.model.records import RawGeneration


class Watcher(Protocol):
    """Shows an experiment's estimate and progress. To raise from `planned` is a dry run."""

    def planned(self, estimate: Estimate) -> None: ...

    def advanced(self, samples: int) -> None: ...


class Judging(Protocol):
    """A model that is asked about the samples, at a cost of its own."""

    stopped: str | None  # why it is asked no more, as `Result.stopped`

    def plan(self, samples: int, like: RawGeneration | None) -> JudgeEstimate: ...

    def prepare(self) -> None: ...

    def close(self) -> None: ...

    def to_dict(self) -> Json: ...


class Screen(Protocol):
    """A test of each sample. It gives an error in place of one that it could not test."""

    @property
    def judge(self) -> Judging | None: ...

    def screen(self, samples: Sequence[Sample]) -> list[Sample]: ...

    def already_shown(self, start: RawGeneration) -> bool: ...
