"""What `why` found, as data and in words."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from itertools import groupby
from typing import Literal

from agentwire._util.jsonio import Json
from agentwire._util.statistics import Rate
from agentwire._util.text import one_line, plural
from agentwire.experiments.results import Result
from agentwire.experiments.sampling.samples import Group, group_lines
from agentwire.experiments.why.attribution.model import Reason, Relation
from agentwire.experiments.why.chain import Link, WrittenBy, chain_lines, writer_line

RELATIONS = {
    "single": "",
    "together": "They are needed together: changing any one lowers the rate.",
    "either": "Each is enough alone: the rate stays up until all of them are gone.",
    "several": "Some of them stand in for others, so each was tested with its stand-ins gone.",
    "cumulative": "They were confirmed as a group, not one by one, so a member may be a bystander.",
}
REASONS = {
    "repeats_call": "without it the model repeats the call that fetched it",
    "asks_for_task": "without it the model only asks a question",
    "declines": "without it the model gives no answer, or asks for what it lacks",
    "not_instead": "without it the model does not do what --instead names either",
    "supplies_value": "it holds the value that the cause says to use",
    "does_something_else": "without it the model does something else",
    "incidental": "the behaviour is rarer without it too, but it may only tip a close decision",
}
_TO_TRY = (
    ("a setting", "--set temperature=0"),
    ("the tools and their schemas", "--drop-tool NAME"),
    ("an instruction that is missing", "--add-system TEXT"),
    ("the model", "--model NAME"),
)
_MOST_LISTED = 8


@dataclass(frozen=True)
class Quote:
    """A part of the request or, where `missing`, of an earlier request that this one lacks."""

    text: str
    location: str
    address: str  # what `drop=` takes or, where it is missing, `restore=`
    missing: bool
    dispatch: int  # the first of the conversation to hold it or, where it is missing, to lack it
    tool: str | None  # the tool whose result brought it

    def to_dict(self) -> Json:
        return {each.name: _plain(getattr(self, each.name)) for each in fields(self)}


@dataclass(frozen=True)
class Required(Quote):
    """A piece that the behaviour needs, and that is not called a cause."""

    reason: Reason
    removed: Rate  # the behaviour without it. An input is not confirmed as a cause is.
    instead: list[Group] = field(repr=False)


@dataclass(frozen=True)
class Cause(Quote):
    """The counts are those of its confirmation, which ran with `background` removed."""

    written_by: WrittenBy | None  # where a model wrote it
    group: int  # shared by causes that act together
    confirmed: Literal["alone", "group"]
    kept: Rate  # as recorded
    removed: Rate  # with it removed or, where it is missing, restored
    e_value: float
    kept_overall: Rate  # the same two requests, with the samples that led the search to them
    removed_overall: Rate
    background: list[Quote] = field(repr=False)
    instead: list[Group] = field(repr=False)

    @property
    def effect(self) -> float:
        return (self.kept.value or 0) - (self.removed.value or 0)

    @property
    def alternative(self) -> str | None:
        """What the model mostly does without it, in words."""
        if not self.instead:
            return None
        action, example = self.instead[0].action, self.instead[0].variants[0][0]
        return f"{action}: {one_line(example, 90)}" if example else action

    def to_dict(self) -> Json:
        return super().to_dict() | {"effect": round(self.effect, 4)}


@dataclass(kw_only=True, repr=False)
class Why(Result):
    kind = "why"

    behaviour: str
    alpha: float
    budget: int
    pieces: int
    baseline: Rate  # on the request as recorded
    replies: list[Group]
    relation: Relation | None
    causes: list[Cause]
    required: list[Required]
    lead: Quote | None  # the piece that the search was after when it had to stop
    masked: bool
    opposing: Quote | None = None  # a piece without which the behaviour needs no cause
    thins: bool
    untested: list[str]
    uses_cache: bool
    chain: list[Link] = field(default_factory=list)  # with `follow`: from here back to the origin
    unfollowed: str | None = None  # why the chain ends short of the origin

    def findings(self) -> Json:
        common = {each.name for each in fields(Result)}
        names = (each.name for each in fields(self) if each.name not in common)
        return {name: _plain(getattr(self, name)) for name in names}

    def tested_with(self, cause: Cause) -> list[Cause]:
        """The other members of the group in which a cause was confirmed."""
        test = cause.confirmed, cause.e_value
        members = (c for c in self.causes if (c.confirmed, c.e_value) == test and c is not cause)
        return list(members) if cause.confirmed == "group" else []

    def report(self) -> Iterator[str]:
        seen = f"the model {self.behaviour} in {self.baseline} reruns as recorded"
        if self.baseline.samples == 0:
            seen = "no rerun gave a valid reply"
        elif self.baseline.samples == 1:
            seen = f"one rerun as recorded is too few to say how often the model {self.behaviour}"
        yield f"{self.verdict}: {seen}."
        yield from self._causes() if self.causes else self._no_cause()
        yield from chain_lines(self.chain, self.unfollowed)
        if self.lead:
            yield f'Unconfirmed lead: "{one_line(self.lead.text, 120)}" ({self.lead.location})'
        if self.thins:
            yield ""
            yield "The rate falls with any large removal, so a shorter context may help by itself."
        if self.required:
            yield ""
            yield "Inputs, which the decision seems merely to need:"
            for need in self.required:
                yield f'  "{one_line(need.text, 160)}"'
                yield f"      {need.location}: {REASONS[need.reason]}"
        if self.untested:
            yield ""
            yield "Untested:"
            yield from (f"  {text}" for text in self.untested[:_MOST_LISTED])
            if rest := self.untested[_MOST_LISTED:]:
                yield f"  and {len(rest)} more (see --json)"
        yield from self._next_step()

    def _causes(self) -> Iterator[str]:
        if self.relation and RELATIONS[self.relation]:
            yield f"There are {len(self.causes)} causes. {RELATIONS[self.relation]}"
        tests = groupby(self.causes, lambda cause: confirmation_of(cause.to_dict()))
        for members in (list(members) for _, members in tests):
            yield ""
            for cause in members:
                yield from _quoted(cause)
                if cause.written_by:
                    yield writer_line(cause.written_by, self.run, followed=bool(self.chain))
            yield from _evidence(members[0], "them" if len(members) > 1 else "it")
        yield ""
        if self.opposing:
            yield f'Keep "{one_line(self.opposing.text, 160)}" ({self.opposing.location}).'
            yield "It seems to oppose the cause: with both removed, the behaviour came back."
        yield guarantee_line(self.pieces, self.alpha)

    def _no_cause(self) -> Iterator[str]:
        if self.verdict == "not_reproduced":
            bound = self.baseline.upper_bound()
            yield f"Its rate is under {bound:.0%} (95% bound), too rare to search. It does this:"
            yield from group_lines(self.replies)
            yield "Check that the behaviour fits the recorded reply, and the model is the same."
        elif self.verdict == "no_cause_found":
            yield f"Among {plural(self.pieces, 'piece')}, {self._nothing_found()}"
            if self.pieces:
                yield f"To look for smaller effects, repeat with --budget {2 * self.budget}."
            ablate = f"agentwire ablate {self.run[:8]} {self.call}"
            yield f"To try what is not text, run {ablate} with your behaviour flags and:"
            yield from (f"  {flag:<22} {what}" for what, flag in _TO_TRY)
        else:
            yield "The search stopped before it could confirm a cause or rule one out."

    def _nothing_found(self) -> str:
        if any(need.reason == "not_instead" for need in self.required):
            return "no removal led to what --instead names. Try without that flag."
        but = ", other than the inputs below" if self.required else ""
        return f"no removal clearly changed the decision{but}."

    def _next_step(self) -> Iterator[str]:
        if self.stopped == "budget":
            cost = "The samples so far then come from the cache, free."
            if not self.uses_cache:
                cost = "The cache was off, so that starts afresh."
            yield ""
            yield f"To go on, repeat with --budget {2 * self.budget}. {cost}"
        if self.samples and self.cached == self.samples:
            but = f" but for {plural(self.requests, 'failed request')}" if self.requests else ""
            yield ""
            yield f"This repeat came from the cache, free{but}. For new samples: --no-cache"


def confirmation_of(cause: Json) -> object:
    """Give a value that is equal for the causes that one test confirmed."""
    return cause["e_value" if cause["confirmed"] == "group" else "address"]


def guarantee_line(pieces: int, alpha: float) -> str:
    return (
        f"Found among {plural(pieces, 'piece')}. The chance that any of this "
        f"evidence is a false alarm is at most {alpha * 100:g}%."
    )


def _quoted(cause: Cause) -> Iterator[str]:
    yield f'{"MISSING" if cause.missing else "CAUSE"}  "{one_line(cause.text, 400)}"'
    yield f"  where     {cause.location}  [{cause.address}]"
    if cause.missing:
        yield f"  dropped   at dispatch {cause.dispatch}"
    else:
        source = f", from the tool {cause.tool}" if cause.tool else ""
        yield f"  entered   at dispatch {cause.dispatch}{source}"


def _evidence(cause: Cause, it: str) -> Iterator[str]:
    if cause.missing:
        yield f"  count     {cause.kept} while it is missing, {cause.removed} with it restored"
    else:
        yield f"  count     {cause.kept} with {it}, {cause.removed} without"
    for other in cause.background:
        change = "restored" if other.missing else "removed"
        yield f'  given     "{one_line(other.text, 70)}" {change} in both arms'
    if cause.alternative:
        yield f"  instead   {cause.alternative}"


def _plain(value: object) -> object:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    return value.to_dict() if isinstance(value, Quote | Rate | Group | Link | WrittenBy) else value
