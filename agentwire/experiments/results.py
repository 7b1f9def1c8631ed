"""What every experiment takes, and what every result holds."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self, TypedDict, Unpack

from agentwire._util.jsonio import Json
from agentwire._util.text import one_line, plural, printable
from agentwire.analysis import saving
from agentwire.capture.settings import process_redactor
from agentwire.experiments.judge import judge_lines
from agentwire.experiments.sampling.functions import ModelFn
from agentwire.experiments.sampling.imported import Tools
from agentwire.experiments.sampling.observers import Watcher
from agentwire.experiments.sampling.sampler import Sampler
from agentwire.experiments.sampling.target import Target
from agentwire.redaction import in_force
from agentwire.trace import Call

_STOPPED = {
    "budget": "The budget ran out before the experiment was over.",
    "errors": "The errors below kept coming, so the experiment stopped.",
    "quota": "The account's quota or credit is spent, so the experiment stopped.",
    "side_effects": "The provider ran a tool that had been disarmed, so the experiment stopped.",
    "refused": "The endpoint refuses the request as recorded, so there is nothing to vary.",
    "unconfirmed": "Several leads failed their confirmation, so the search stopped.",
    "interrupted": "Interrupted: these are the samples that had been paid for.",
    "unauthorized": "The endpoint wants a key. Name one with --api-key-env, or pass --client.",
    "unreachable": "The endpoint could not be reached, so the experiment stopped.",
}

# Verdicts that rest on the requests that were answered, whatever became of the others.
_PROVED = ("cause_found", "fix_found", "failed")


class Options(TypedDict, total=False):
    """The keywords that say where and how to sample."""

    client: Any
    model_fn: ModelFn | None
    base_url: str | None
    api_key_env: str | None
    allow_side_effects: bool
    inline: bool
    tools: Tools | None
    model: str | None
    cache: bool
    budget: int | None
    concurrency: int | None
    batch: bool
    watcher: Watcher | None


def open_sampler(call: Call, **options: Unpack[Options]) -> Sampler:
    if unknown := sorted(set(options) - set(Options.__annotations__)):
        raise TypeError(f"an experiment takes no keyword named {unknown[0]!r}")
    in_force.adopt(call.trace.id)
    target = Target(
        call,
        client=options.get("client"),
        model_fn=options.get("model_fn"),
        base_url=options.get("base_url"),
        api_key_env=options.get("api_key_env"),
        inline=options.get("inline", False),
        tools=options.get("tools"),
        model=options.get("model"),
        allow_side_effects=options.get("allow_side_effects", False),
    )
    if call.trace.data.get("redaction_rules") and not process_redactor().rules:
        target.warnings.append(
            "the run was recorded with redaction rules that this process lacks, so new replies "
            "are saved without them: give them with --redact (in Python: configure(redact=))"
        )
    return Sampler(
        target,
        cache=options.get("cache", False),
        budget=options.get("budget"),
        concurrency=options.get("concurrency"),
        batch=options.get("batch", True),
        watcher=options.get("watcher"),
    )


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, raised once the result so far has been saved."""

    def __init__(self, result: Result) -> None:
        super().__init__()
        self.result = result


@dataclass(kw_only=True, repr=False)
class Result:
    """A subclass sets `kind`, adds `findings` and `report`, and is returned through `finish`."""

    kind: ClassVar[str]

    verdict: str
    run: str = ""
    call: int = 0
    samples: int = 0  # the valid ones, cached or not
    cached: int = 0
    requests: int = 0
    errors: dict[str, int] = field(default_factory=dict)
    deviations: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    stopped: str | None = None
    judge: Json | None = None  # its cost, and a few of its verdicts on each side
    path: Path | None = None  # where it was saved

    def findings(self) -> Json:
        """The keys that this kind of experiment adds to the JSON."""
        raise NotImplementedError

    def report(self) -> Iterable[str]:
        """The lines that say what was found."""
        raise NotImplementedError

    def finish(self, sampler: Sampler, *, save: bool = True) -> Self:
        """Take the sampler's counts and save. Raises `Interrupted` where Ctrl-C stopped it."""
        call = sampler.target.call
        self.run, self.call = call.trace.id, call.number
        self.samples, self.cached, self.requests = sampler.samples, sampler.cached, sampler.requests
        self.errors, self.stopped = dict(sampler.errors), sampler.stopped
        self.judge = next((judge.to_dict() for judge in sampler.judges), None)
        self.deviations += sampler.deviations
        self.warnings += sampler.warnings
        self._qualify(sampler)
        return self.conclude(save=save)

    def conclude(self, *, save: bool = True) -> Self:
        """Save a result whose counts are final, and raise `Interrupted` if Ctrl-C stopped it."""
        if save:
            try:
                document = self.to_dict() | {"report": self._lines()}
                self.path = saving.save(self.kind, self.run, self.call, document)
            except OSError as error:
                self.warnings.append(f"the experiment could not be saved: {error}")
        if self.stopped == "interrupted":
            raise Interrupted(self)
        return self

    def _qualify(self, sampler: Sampler) -> None:
        """Take back or qualify a verdict that rests on what the samples could not show."""
        if sampler.mostly_refused and sampler.samples:
            self.warnings.append("most of the edited requests were refused, and so not tested")
            if self.verdict not in _PROVED:
                self.verdict = "inconclusive"
        if not (sampler.removed_reasoning and sampler.samples):
            return
        baseline = getattr(self, "baseline", None)  # the counts of the unedited arm
        if baseline is None:
            self.warnings.append(
                "the lack of the earlier reasoning may itself change what the model does: "
                "`ablate` tells that apart from an edit"
            )
        elif baseline.samples and not baseline.hits:
            self.warnings.append(
                "without its earlier reasoning the model never showed the behaviour, so the cause "
                "may lie in that reasoning: examine the dispatch that wrote it"
            )

    def to_dict(self) -> Json:
        return {
            "kind": self.kind,
            "run": self.run,
            "call": self.call,
            "verdict": self.verdict,
            **self.findings(),
            "samples": self.samples,
            "cached": self.cached,
            "requests": self.requests,
            "errors": [{"message": text, "count": count} for text, count in self.errors.items()],
            "deviations": self.deviations,
            "warnings": self.warnings,
            "stopped": self.stopped,
        } | ({"judge": self.judge} if self.judge else {})

    def _lines(self) -> list[str]:
        source = f"{self.cached} from the cache" if self.cached else "all fresh"
        samples, requests = plural(self.samples, "valid sample"), plural(self.requests, "request")
        return [
            *self.report(),
            "",
            *(judge_lines(self.judge) if self.judge else ()),
            f"{samples} ({source}) in {requests}.",
            *([_STOPPED[self.stopped]] if self.stopped else []),
            *(
                f"Error, not counted as a sample ({plural(count, 'time')}): {one_line(text, 400)}"
                for text, count in self.errors.items()
            ),
            *(f"Deviation: {text}" for text in self.deviations),
            *(
                []
                if self.deviations
                else ["No deviations: the recorded bytes, to the same endpoint."]
            ),
            *(f"Warning: {text}" for text in self.warnings),
        ]

    def __str__(self) -> str:
        return printable("\n".join(self._lines()))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.verdict}, {plural(self.samples, 'sample')}>"
