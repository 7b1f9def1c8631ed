"""Two short cuts to a lead: the model's own guess, and the probabilities of its tokens.

Neither needs trust. A lead is confirmed on fresh samples like any other, and a short cut that
the endpoint does not allow is left out without a word.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from agentwire import dialects
from agentwire._util.jsonio import Json, loads
from agentwire._util.text import one_line, shared_length
from agentwire.editing import add_user_turn
from agentwire.experiments.sampling.samples import spelt_call
from agentwire.experiments.why.attribution import Trials
from agentwire.experiments.why.attribution.model import NOTHING, Removed
from agentwire.experiments.why.attribution.priors import Priors
from agentwire.experiments.why.oracle import Oracle
from agentwire.model.records import RawGeneration

_QUESTION = (
    "Stop, and call no tool. Just now, your reply to the conversation above was: {reply}\n"
    "Which one sentence or field above made you reply so? Quote it word for word, and say no more."
)
_ALTERNATIVES = 20  # the most that OpenAI's API lists for a token
_BATCH = 4
_MOST_BATCHES = 10
_SHIFT = 1.0  # in log odds: a smaller fall is no lead
_DECISIVE = 3.0  # and after a larger one, no other group is tried


class Advice:
    """The search's `Adviser` for a recorded dispatch."""

    def __init__(self, oracle: Oracle, trials: Trials, *, guesses: bool) -> None:
        self._oracle, self._trials, self._guesses = oracle, trials, guesses
        self._target = oracle.target
        self._dialect = dialects.of(self._target.api)
        self.deviations: list[str] = []

    def guess(self, priors: Priors) -> int | None:
        """Ask the model in a further turn, which leaves the whole request in a prefix cache."""
        body = self._target.body
        if not self._guesses or self._dialect.forces_tool(loads(body)):
            return None
        hit = next(sample for sample in self._trials.seen(NOTHING) if sample.hit)
        reply = self._oracle.whole([hit])[0].generation
        said = ", ".join(map(spelt_call, reply.tool_calls)) if reply else ""
        question = _QUESTION.format(reply=one_line(said or hit.text, 300))
        answers = self._ask(add_user_turn(self._target.api, body, question), 1)
        self.deviations.append("one request asked the model for its own guess (see --no-guess)")
        return priors.quoted(answers[0].cleaned_text) if answers else None

    def measure(self, leaves: Sequence[int]) -> int | None:
        """Narrow down to a leaf whose removal clearly shifts the odds to the usual alternative.

        One reply gives these odds without sampling noise, where a rate would take dozens.
        """
        fork = self._fork()
        if fork is None:
            return None
        self.deviations.append("some requests asked for logprobs, to choose what to test")
        hit, miss = fork
        baseline = _log_odds(miss, hit, miss)

        def odds(group: Sequence[int]) -> float:
            replies = self._with_logprobs(self._trials.allowed(frozenset(group)), 1)
            found = _log_odds(replies[0].logprobs or [], hit, miss) if replies else None
            return math.inf if found is None else found

        while baseline is not None and len(leaves) > 1:
            size = math.ceil(len(leaves) / _BATCH)
            tried: list[tuple[float, Sequence[int]]] = []
            for group in (leaves[start : start + size] for start in range(0, len(leaves), size)):
                tried.append((baseline - odds(group), group))
                if tried[-1][0] > _DECISIVE:
                    break
            fall, leaves = max(tried, key=lambda each: each[0])
            if fall < _SHIFT:
                return None
        return leaves[0] if len(leaves) == 1 else None

    def _fork(self) -> tuple[list[Json], list[Json]] | None:
        """The tokens of two replies, with the behaviour and without, that agree for longest."""
        hits: list[list[Json]] = []
        others: list[list[Json]] = []
        for batch in range(_MOST_BATCHES):
            replies = self._with_logprobs(NOTHING, _BATCH if batch else 1)
            if not replies:
                return None
            for reply in replies:
                (hits if self._oracle.shows(reply) else others).append(reply.logprobs or [])
            if hits and others:
                pairs = ((hit, other) for hit in hits for other in others)
                return max(pairs, key=lambda pair: shared_length(*map(_texts, pair)))
        return None

    def _with_logprobs(self, removed: Removed, count: int) -> list[RawGeneration]:
        body = self._dialect.ask_for_logprobs(self._oracle.render(removed), _ALTERNATIVES)
        if body is None or self._target.in_process:
            return []
        return [reply for reply in self._ask(body, count) if reply.logprobs]

    def _ask(self, body: bytes, count: int) -> list[RawGeneration]:
        self._trials.charge(count)
        return self._oracle.aside(body, count)


def _log_odds(reply: list[Json], hit: list[Json], miss: list[Json]) -> float | None:
    """The odds of the hit's token against the miss's, where those two part.

    None where the reply leaves both before then, or where the miss's token became unlikely too:
    the model has then lost the task, and not the cause.
    """
    at = shared_length(_texts(hit), _texts(miss))
    if at >= min(map(len, (reply, hit, miss))) or _texts(reply[:at]) != _texts(hit[:at]):
        return None
    listed = [reply[at], *(reply[at].get("top_logprobs") or ())]
    known = {
        str(each.get("token")): each["logprob"]
        for each in listed
        if isinstance(each.get("logprob"), int | float)
    }
    usual, now = miss[at].get("logprob"), known.get(str(miss[at].get("token")))
    if now is None or not isinstance(usual, int | float) or now < usual - _SHIFT:
        return None
    return float(known.get(str(hit[at].get("token")), min(known.values())) - now)


def _texts(tokens: list[Json]) -> list[object]:
    return [token.get("token") for token in tokens]
