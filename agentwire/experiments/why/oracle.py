"""A recorded dispatch as the search sees it: leaves, and samples with some of them removed."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Sequence

from agentwire._util.jsonio import dumps_text
from agentwire._util.text import WORD
from agentwire.dialects import read_prompt
from agentwire.editing import Change, Piece, Pieces, apply_changes
from agentwire.experiments import history
from agentwire.experiments.behaviours import Behaviour
from agentwire.experiments.sampling.sampler import Sampler
from agentwire.experiments.sampling.samples import Sample, spelt_call
from agentwire.experiments.why import attribution
from agentwire.experiments.why.attribution.model import Decision, Leaf, Place, Removed
from agentwire.experiments.why.attribution.priors import words
from agentwire.model.parts import ToolCall
from agentwire.model.records import RawGeneration
from agentwire.trace import Call

_MOST_ERRORS = 4  # rounds without one valid sample, after the sampler's own retries
_PLACES: dict[str, Place] = {
    "system": "system",
    "assistant": "assistant",
    "arguments": "arguments",
    "result": "result",
    "description": "description",
}


class _AnyReply:
    """A screen that passes every reply, also one that the output limit cut short."""

    judge = None

    def screen(self, samples: Sequence[Sample]) -> list[Sample]:
        return list(samples)

    def already_shown(self, start: RawGeneration) -> bool:
        return True


class Oracle:
    """The leaves are the request's pieces and then whatever was shed, in that order."""

    def __init__(
        self, sampler: Sampler, behaviour: Behaviour, instead: re.Pattern[str] | None
    ) -> None:
        self._sampler, self._behaviour, self._instead = sampler, behaviour, instead
        self.target = target = sampler.target
        self.pieces = Pieces(target.api, target.body)
        self.shed = history.shed(target.call)
        self.parts: list[Piece | Change] = [*self.pieces, *self.shed]
        self.seed = hashlib.sha256(target.body).hexdigest()
        self._drawn: list[Sample] = []
        # Two links of one chain can have the same request, and must not share a confirmation.
        subject = f"{target.call.trace.id}/{target.call.number}/{behaviour}"
        self._history = hashlib.sha256(subject.encode("utf-8", "replace"))

    def leaves(self) -> list[Leaf]:
        target = self._sampler.target
        turns = read_prompt(target.api, target.body).turns
        calls = {call.id: _spelt(call) for turn in turns for call in turn.tool_calls}
        found = []
        for piece in self.pieces:
            place = _PLACES.get(piece.role if piece.source == "text" else piece.source, "user")
            fetched_by = calls.get(piece.call_id) if place == "result" else None
            found.append(Leaf(piece.text, place, piece.message, fetched_by))
        return found + [Leaf(change.text, "shed") for change in self.shed]

    def __call__(self, removed: Removed, n: int, confirming: bool) -> list[attribution.Observation]:
        body = self.render(removed)
        # A confirmation is cached under all that led to it, so only its own repeat can reuse it.
        series = self._history.hexdigest() if confirming else ""
        drawn = self._valid(body, n, series, may_ramble=bool(removed) and not confirming)
        samples = list(map(self._read, drawn))
        self._history.update(repr((self.seed, sorted(removed), [s.hit for s in samples])).encode())
        return samples

    def whole(self, samples: Sequence[attribution.Observation]) -> list[Sample]:
        return [self._drawn[sample.number] for sample in samples]

    def aside(self, body: bytes) -> RawGeneration | None:
        """A reply to a request that is no variant. It goes untested, and a failure is no error."""
        sampler = self._sampler
        screens, errors = sampler.screens, sampler.errors.copy()
        sampler.screens = [_AnyReply()]
        try:
            drawn = sampler.draw(body, 1)
        finally:
            sampler.screens, sampler.errors = screens, errors
        return drawn[0].generation if drawn else None

    def render(self, removed: Removed) -> bytes:
        target, count = self._sampler.target, len(self.pieces)
        gone = [leaf for leaf in removed if leaf < count]
        restored = [self.shed[leaf - count] for leaf in sorted(removed) if leaf >= count]
        body = self.pieces.without(gone) if gone else target.body
        return apply_changes(target.api, body, restored) if restored else body

    def _valid(self, body: bytes, n: int, series: str, *, may_ramble: bool) -> list[Sample]:
        """An error is drawn again, and never read as a reply without the behaviour.

        With `may_ramble`, a reply that is cut again after the limit was raised is given as it is.
        """
        valid: list[Sample] = []
        failures, raised = 0, False
        while len(valid) < n:
            if self._sampler.stopped or failures >= _MOST_ERRORS:
                raise attribution.Stopped(self._sampler.stopped or "errors")
            drawn = self._sampler.draw(body, n - len(valid), series=series)
            if not valid and any(sample.refused for sample in drawn):
                raise attribution.Refused
            cut = [sample for sample in drawn if sample.unfinished and sample.unfinished.hit_limit]
            new = [sample for sample in drawn if sample.generation]
            new += cut if may_ramble and raised else []
            valid, failures = valid + new, failures + (not new)
            # Without a piece the model may say much more, and the search has no flag for the limit.
            if cut:
                self._sampler.raise_limit()
                raised = True
        return valid

    def _read(self, sample: Sample) -> attribution.Observation:
        self._drawn.append(sample)
        number, reply = len(self._drawn) - 1, sample.generation
        if reply is None:  # it never came to an answer, which marks an input and not a cause
            return attribution.Observation(False, "", (), number)
        calls = tuple(sorted(map(_spelt, reply.tool_calls)))
        hit, text = self._behaviour(reply), reply.cleaned_text
        return attribution.Observation(hit, text, calls, number, self._is_wanted(reply))

    def _is_wanted(self, reply: RawGeneration) -> bool | None:
        if self._instead is None:
            return None
        spellings = [reply.cleaned_text]
        for call in (*reply.tool_calls, *reply.hosted_calls):
            spellings += [spelt_call(call), f"{call.name}({call.raw_arguments})"]
        return any(map(self._instead.search, spellings))


def decision_of(dispatch: Call, behaviour: Behaviour) -> Decision:
    """The words of the recorded behaviour, whose echoes in the request are tried first."""
    recorded = dispatch.generation
    calls = recorded.tool_calls if recorded else []
    said = recorded.cleaned_text if recorded else ""
    found = [*behaviour.calls]
    for call in calls:
        if call.name in behaviour.calls or not (behaviour.calls or behaviour.says):
            named = isinstance(call.arguments, dict)
            found += map(str, call.arguments.values() if named else [call.raw_arguments])
    if behaviour.args:  # the pattern says which value is at fault
        found = [*filter(behaviour.args.search, found[len(behaviour.calls) :])] or found
    literal = bool(behaviour.args)
    if behaviour.says and (match := behaviour.says.search(said)):
        found += _words_in(match) or [match[0]]
        # A pattern that spells none of the words describes a form, such as a single word.
        spelt = "".join(WORD.findall(behaviour.says.pattern.lower()))
        literal |= any(word in spelt for word in words(match[0]))
    elif behaviour.says:
        found.append(behaviour.says.pattern)
    return Decision(" ".join(found) or said, literal)


def _words_in(match: re.Match[str]) -> list[str]:
    """The whole words that a match covers, of which a pattern may give only the stems."""
    every = WORD.finditer(match.string)
    return [word[0] for word in every if word.start() < match.end() and match.start() < word.end()]


def _spelt(call: ToolCall) -> str:
    """A call in one spelling, so that a repeat of it compares equal."""
    if call.arguments is None:
        return call.name + call.raw_arguments
    return call.name + dumps_text(call.arguments, sort_keys=True)
