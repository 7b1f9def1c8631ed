"""The texts through which a cause reached a dispatch, as data and in words."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from agentwire._util.jsonio import Json
from agentwire._util.statistics import Rate
from agentwire._util.text import one_line

_MOST_LISTED = 4


@dataclass(frozen=True)
class WrittenBy:
    """The dispatch in whose reply a text stood."""

    run: str
    call: int

    def named_from(self, run: str) -> str:
        return f"dispatch {self.call}" + (f" of run {self.run[:8]}" if self.run != run else "")

    def to_dict(self) -> Json:
        return {"run": self.run, "call": self.call}


@dataclass(frozen=True)
class Beside:
    """Another cause in the request of a link."""

    text: str
    address: str
    missing: bool
    set_aside: bool  # the link's counts are without it too


@dataclass(frozen=True)
class Link:
    """A confirmed cause in the request of one dispatch."""

    run: str
    call: int
    text: str
    location: str
    address: str
    missing: bool
    behaviour: str  # what it makes that dispatch do
    kept: Rate  # in its confirmation, as recorded
    removed: Rate
    confirmed: str  # alone, or only in a group
    instead: str | None  # what the dispatch does without it
    also: list[Beside]

    def to_dict(self) -> Json:
        return vars(self) | {
            "kept": self.kept.to_dict(),
            "removed": self.removed.to_dict(),
            "also": [dict(vars(other)) for other in self.also],
        }


def writer_line(writer: WrittenBy, run: str, *, followed: bool) -> str:
    advice = "" if followed else ". To ask why it wrote that, add --follow"
    return f"  written   by the model, in {writer.named_from(run)}{advice}"


def chain_lines(chain: list[Link], unfinished: str | None) -> Iterator[str]:
    """The links from the explained dispatch back, and whether the last one is the origin."""
    if not chain:
        return
    yield ""
    if len(chain) == 1 and not unfinished:
        if chain[0].missing:
            yield "No model wrote this cause: the text was left out of the request."
        else:
            yield "This cause was not found in any recorded reply, so it is taken to be the origin."
        return
    yield "Followed back:"
    for link in chain:
        label = "ORIGIN" if link is chain[-1] and not unfinished else "via"
        yield f'  {label:<6}  "{one_line(link.text, 200)}"'
        if link is not chain[0]:  # whose evidence stands above
            yield from (f"          {line}" for line in _evidence(link, chain[0].run))
    if unfinished:
        yield f"The origin was not reached: {unfinished}"


def _evidence(link: Link, run: str) -> Iterator[str]:
    yield f"{WrittenBy(link.run, link.call).named_from(run)}, {link.location}  [{link.address}]"
    it, how = "it" if link.confirmed == "alone" else "its group", ("removed", "restored")
    without = f"with {it} {how[link.missing]}, in {link.removed}"
    yield f"the model {link.behaviour} in {link.kept}; {without}"
    if link.instead:
        yield f"instead it {link.instead}"
    for other in link.also[:_MOST_LISTED]:
        if not other.set_aside:
            role = "also a cause"
        elif link.confirmed == "group":
            role = "in that group, where any one may be a bystander"
        else:
            role = f"also a cause, and {how[other.missing]} in both arms"
        yield f'{role}: "{one_line(other.text, 120)}"  [{other.address}]'
    if rest := link.also[_MOST_LISTED:]:
        yield f"and {len(rest)} more (see --json)"
