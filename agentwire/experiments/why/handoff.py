"""A model's reply as it stands in a later request, and the test of another reply in its place."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from agentwire import dialects
from agentwire._util.errors import AgentwireError
from agentwire._util.text import as_text
from agentwire.analysis.values import leaves
from agentwire.conversation import Author, Origin, dispatch_of, origin, turn_at, wrote
from agentwire.editing import Change, Piece, Pieces, apply_changes
from agentwire.experiments import history
from agentwire.experiments.behaviours import Behaviour
from agentwire.experiments.sampling.sampler import Sampler
from agentwire.experiments.why.attribution import Decision
from agentwire.experiments.why.attribution.priors import alike, words
from agentwire.experiments.why.chain import WrittenBy
from agentwire.model.records import RawGeneration
from agentwire.trace import Call


def origin_of(call: Call, piece: Piece) -> Origin | None:
    """Where a piece of a request came from. A tool's definition is in no turn, and has none."""
    dispatch = dispatch_of(call)
    turns = dialects.read_prompt(call.api, history.whole_request(call)).turns
    index = turn_at(turns, piece.path)
    if index is None:
        return None
    return origin(dispatch, index + len(dispatch.turns) - len(turns), piece.text, other_runs=True)


def writer_of(call: Call, part: Piece | Change) -> WrittenBy | None:
    """The dispatch that wrote a piece of a request, if a model did. It takes no samples."""
    source = origin_of(call, part) if isinstance(part, Piece) else None
    by = source.written_by if source else None
    return WrittenBy(by.call.trace.id, by.number) if by else None


@dataclass(frozen=True)
class Handoff:
    """`author` wrote `cause`, which leads to `behaviour` once the `background` is removed."""

    pieces: Pieces
    cause: Piece
    background: list[Piece | Change]  # a change is restored
    author: Author
    behaviour: Behaviour

    @cached_property
    def written(self) -> list[Piece]:
        """The cause, and the other pieces of its message that are from the same reply."""
        turns = dialects.read_prompt(self.pieces.api, self.pieces.raw).turns
        turn = turns[turn_at(turns, self.cause.path) or 0]
        beside = (piece for piece in self.pieces if piece.path == self.cause.path)
        return [p for p in beside if p == self.cause or wrote(self.author.dispatch, p.text, turn)]

    def effect_test(self, sampler: Sampler) -> Callable[[RawGeneration], bool]:
        """Test a reply, however it is worded, by sending it on in place of the recorded one."""
        aside = [*self.written, *self.background]
        others = [part for part in aside if isinstance(part, Piece) and part != self.cause]
        restored = [part for part in aside if isinstance(part, Change)]
        before, after = self._wrapping()
        # Any of these samples may confirm, so each is cached under all that came before it.
        call = sampler.target.call
        past = hashlib.sha256(f"{call.trace.id}/{call.number}".encode())

        def sending_it_on(reply: RawGeneration) -> bool:
            if text := self._passed_on(reply):
                body = self.pieces.without(others, {self.cause.index: before + text + after})
            else:
                body = self.pieces.without([*others, self.cause])
            body = apply_changes(self.pieces.api, body, restored) if restored else body
            past.update(body)
            drawn = sampler.draw(body, series=past.hexdigest())
            if sampler.stopped == "interrupted":
                raise KeyboardInterrupt
            if not drawn:
                raise AgentwireError(f"stopped: {sampler.stopped}")
            if drawn[0].unfinished and drawn[0].unfinished.hit_limit:
                sampler.raise_limit()
            if drawn[0].generation is None:
                raise AgentwireError(drawn[0].error)
            return self.behaviour(drawn[0].generation)

        return sending_it_on

    def leading_to(self, later: Decision) -> Decision:
        """What the author decided: the words of the later decision, or else the whole cause."""
        cause, decided = words(self.cause.text), words(later.text)
        written = (cause & words(self._recorded())) or cause  # without the application's label
        shared = alike(written, decided)
        telling = shared if 2 * len(shared) > len(decided) else written
        return Decision(" ".join(sorted(telling)), later.literal, passed_on=True)

    def _wrapping(self) -> tuple[str, str]:
        """The application's own text on each side of the reply, in the sentence of the cause."""
        if self.cause.kind != "sentence":
            return "", ""
        recorded = self._recorded().strip()
        if recorded and recorded in self.cause.text:
            before, _, after = self.cause.text.partition(recorded)
            return before, after
        label = re.match(r"[^:]{1,60}:\s+", self.cause.text)
        return label[0] if label and label[0].lower() not in recorded.lower() else "", ""

    def _recorded(self) -> str:
        reply = self.author.dispatch.call.generation
        return self._passed_on(reply) if reply else ""

    def _passed_on(self, reply: RawGeneration) -> str:
        """The part of a reply that the application handed on, going by the recorded one."""
        if self.author.tool is None:
            return reply.reasoning if self.author.in_reasoning else reply.cleaned_text
        values = self._arguments(reply)
        return " ".join(values[name] for name in values if name not in self._kept_back)

    @cached_property
    def _kept_back(self) -> set[str]:
        """The arguments of the recorded call that are no part of the text, such as an addressee."""
        recorded = self.author.dispatch.call.generation
        values = self._arguments(recorded) if recorded else {}
        texts = [piece.text for piece in self.written]
        absent = {n for n, v in values.items() if not any(v in t or t in v for t in texts)}
        return absent if len(absent) < len(values) else set()

    def _arguments(self, reply: RawGeneration) -> dict[str, str]:
        """The text of each argument, in a reply's first call of the tool that carried the cause."""
        calls = [call for call in reply.tool_calls if call.name == self.author.tool]
        made = calls[0].arguments if calls else {}
        named = made if isinstance(made, dict) else {"": made}
        return {
            name: " ".join(map(as_text, leaves({name: v}).values())) for name, v in named.items()
        }
