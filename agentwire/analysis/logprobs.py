"""How sure the model was of each token, where the reply says so. Logarithms are natural."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import fmean
from typing import Any, Literal

from agentwire import dialects
from agentwire._util.jsonio import Json
from agentwire.redaction.rules import Redactor
from agentwire.trace.call import Call

State = Literal["captured", "missing", "not_requested"]

FLOOR = -9999.0  # OpenAI's mark for a token that is too unlikely to be measured
_CONTEXT_TOKENS = 8


@dataclass(frozen=True)
class Token:
    text: str
    logprob: float | None
    top: list[tuple[str, float | None]]  # the likeliest tokens at this position, as given

    @property
    def probability(self) -> float | None:
        return None if self.logprob is None else probability(self.logprob)

    @cached_property
    def weights(self) -> list[float]:
        return [probability(logprob) for _, logprob in self.top if logprob is not None]

    @cached_property
    def entropy(self) -> float | None:
        """The entropy in nats of the top K, scaled to sum to 1. None for a single alternative."""
        total = sum(self.weights)
        if len(self.weights) < 2 or not total:
            return None
        return -sum(share * math.log(share) for w in self.weights if (share := w / total)) + 0.0


@dataclass(frozen=True)
class ChoiceLogprobs:
    """The logprobs of one choice of one call."""

    call: int
    choice: int
    state: State
    reason: str | None  # why they are missing
    tokens: list[Token]
    truncated: bool


def probability(logprob: float) -> float:
    return math.exp(min(logprob, 0))  # rounding can put a logprob just above 0


def readings_of(call: Call) -> list[ChoiceLogprobs]:
    """Read the logprobs of each choice. A call with no reply gives one empty entry."""
    found = []
    for choice, generation in enumerate(call.generations or [None]):
        entries = generation.logprobs if generation else None
        state: State = "captured" if entries else "missing" if _asked(call) else "not_requested"
        reason = _why_missing(call, choice) if state == "missing" else None
        tokens = [read_token(entry) for entry in entries or ()]
        truncated = bool(generation and generation.truncated)
        found.append(ChoiceLogprobs(call.number, choice, state, reason, tokens, truncated))
    return found


def redacted(reading: ChoiceLogprobs, redactor: Redactor) -> ChoiceLogprobs:
    """Withhold all the tokens if they spell a secret, or if one or an alternative is a secret."""
    texts = {"".join(token.text for token in reading.tokens)}
    texts.update(text for token in reading.tokens for text, _ in token.top)
    if all(redactor.text(text) == text for text in texts):
        return reading
    return replace(reading, state="missing", reason="a redaction rule matches them", tokens=[])


def _asked(call: Call) -> bool:
    if call.data.get("logprobs_unsupported"):
        return True
    if b"logprobs" not in call.request:
        return False
    return bool(dialects.of(call.api).asks_for_logprobs(call.prompt.request_body))


def _why_missing(call: Call, choice: int) -> str:
    if dialects.of(call.api).asks_for_logprobs({}) is None:
        return "this API has none"
    if call.in_flight:
        return "the call is in flight"
    if {"reason": "redacted", "path": "response"} in call.loss:
        return "the reply was redacted"
    if call.outcome != "ok":
        return "the call did not finish" if call.outcome != "error" else "the call failed"
    if call.generations and not call.generations[choice].raw_text:
        return "the reply has no text"
    return "the server sent none"


def read_token(entry: Json) -> Token:
    """Read one entry of a generation's logprobs."""
    top = [(_text(other), _number(other.get("logprob"))) for other in entry["top_logprobs"]]
    return Token(_text(entry), _number(entry.get("logprob")), top)


def _text(entry: Json) -> str:
    text = entry.get("token")
    return "" if text is None else str(text)


def _number(value: Any) -> float | None:
    if value == "-Infinity":
        return FLOOR
    if type(value) not in (int, float) or value > 1:
        return None
    return float(max(value, FLOOR))


def figures(readings: Iterable[ChoiceLogprobs]) -> Json:
    """Means over tokens, each with the counts that it rests on."""
    pairs = [(reading.call, token) for reading in readings for token in reading.tokens]
    known = [t.logprob for _, t in pairs if t.logprob is not None and t.logprob > FLOOR]
    ranked = [(call, token) for call, token in pairs if token.entropy is not None]
    widths = [len(token.weights) for _, token in ranked]
    return {
        "tokens": len(pairs),
        "mean_logprob": fmean(known) if known else None,
        "measured_tokens": len(known),
        "entropy": {
            "top_k_nats": fmean(t.entropy or 0 for _, t in ranked) if ranked else None,
            "k_min": min(widths, default=None),
            "k_max": max(widths, default=None),
            "mass": fmean(min(sum(t.weights), 1) for _, t in ranked) if ranked else None,
            "tokens": len(ranked),
            "calls": len({call for call, _ in ranked}),
        },
    }


def uncertain(readings: Sequence[ChoiceLogprobs], count: int) -> list[Json]:
    """The tokens to which the model gave the least probability, least first."""
    spots = [
        (token.logprob, n, position)
        for n, reading in enumerate(readings)
        for position, token in enumerate(reading.tokens)
        if token.logprob is not None
    ]
    return [_spot(readings[n], position) for _, n, position in sorted(spots)[:count]]


def _spot(reading: ChoiceLogprobs, position: int) -> Json:
    before = reading.tokens[max(0, position - _CONTEXT_TOKENS) : position]
    return {
        "call": reading.call,
        "choice": reading.choice,
        "position": position,
        "after": "".join(token.text for token in before),
    } | token_view(reading.tokens[position])


def token_view(token: Token) -> Json:
    return {
        "token": token.text,
        "logprob": token.logprob,
        "entropy": token.entropy,
        "top_logprobs": [{"token": text, "logprob": logprob} for text, logprob in token.top],
    }


def report(readings: Sequence[ChoiceLogprobs], spots: int, *, with_tokens: bool) -> Json:
    """Sum up a run's logprobs. A call counts as captured if any of its choices is."""
    states: dict[int, State] = {}
    for reading in readings:
        if states.get(reading.call) != "captured":
            states[reading.call] = reading.state
    counts = Counter(states.values())
    return {
        "calls": len(states),
        **{state: counts[state] for state in ("captured", "missing", "not_requested")},
        **figures(readings),
        "uncertain": uncertain(readings, spots),
        "replies": [_reply_view(reading, with_tokens) for reading in readings],
    }


def _reply_view(reading: ChoiceLogprobs, with_tokens: bool) -> Json:
    view = identity(reading) | figures([reading])
    return view | ({"logprobs": list(map(token_view, reading.tokens))} if with_tokens else {})


def identity(reading: ChoiceLogprobs) -> Json:
    keys = ("call", "choice", "state", "reason", "truncated")
    return {key: getattr(reading, key) for key in keys}
