"""What earlier experiments on the same dispatch and behaviour have already found."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from agentwire._util.errors import AgentwireError
from agentwire._util.jsonio import Json
from agentwire._util.shapes import obj, objects
from agentwire.experiments.behaviours import Behaviour
from agentwire.experiments.fix.candidates import TITLES
from agentwire.experiments.sampling.estimate import Estimate
from agentwire.experiments.sampling.observers import Watcher
from agentwire.experiments.saved import load_experiments
from agentwire.trace import Call, load


class _SavedCause(BaseModel):
    address: Any
    missing: Any


class _SettledWhy(BaseModel):
    verdict: Literal["cause_found", "no_cause_found"]
    causes: list[_SavedCause]


def saved_causes(call: Call, behaviour: Behaviour) -> list[Json] | None:
    """The causes of the newest `why` that reached a verdict, or None where there is none."""
    for saved in _newest_first("why", call, behaviour):
        with suppress(ValidationError):
            _SettledWhy.model_validate(saved)
            return list(saved["causes"])
    return None


def saved_passes(call: Call, behaviour: Behaviour) -> list[str]:
    """The names of the candidates that the newest `fix` passed, best first."""
    newest = next(_newest_first("fix", call, behaviour), {})
    graded = objects(newest.get("candidates"))
    # An older release did not say `needs_code`, and ranked that candidate too high.
    graded.sort(key=lambda each: bool(each.get("needs_code", each.get("name") == "remove_cause")))
    passed = (str(each.get("name")) for each in graded if each.get("status") == "PASS")
    return [name for name in passed if name in TITLES]


def saved_control(call: Call, behaviour: Behaviour) -> Call | None:
    """The control of the newest `fix`, where it had one."""
    control = obj(next(_newest_first("fix", call, behaviour), {}).get("control"))
    try:
        return load(str(control.get("run"))).call(str(control.get("call"))) if control else None
    except AgentwireError:
        gone = "The control of the newest `fix` is no longer in the trace folder"
        warnings.warn(f"{gone}, so the test has none. Name one with --control.", stacklevel=2)
        return None


def _newest_first(kind: str, call: Call, behaviour: Behaviour) -> Iterator[Json]:
    if "<lambda>" in str(behaviour):  # that name says nothing of which function it was
        return
    question = (kind, call.number, str(behaviour))
    for saved in reversed(load_experiments(run=call.trace.id)):
        if (saved["kind"], saved["call"], saved.get("behaviour")) == question:
            yield saved


@dataclass(frozen=True)
class WithinPlan:
    """Moves the progress bar of an experiment that has already made its estimate."""

    watcher: Watcher | None

    def planned(self, estimate: Estimate) -> None:
        """Say nothing."""

    def advanced(self, samples: int) -> None:
        if self.watcher:
            self.watcher.advanced(samples)
