"""Two short cuts to a lead: the model's own guess, and the probabilities of its tokens.

Neither needs trust. A lead is confirmed on fresh samples like any other, and a short cut that
the endpoint does not allow is left out without a word.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from agentwire import dialects
from agentwire._util.jsonio import Json, loads
from agentwire._util.text import one_line
from agentwire.editing import add_user_turn, set_params
from agentwire.experiments.sampling.samples import spelt_call
from agentwire.experiments.why.attribution import Trials, replies
from agentwire.experiments.why.attribution.model import NOTHING, Removed
from agentwire.experiments.why.attribution.priors import Priors
from agentwire.experiments.why.odds import read_odds
from agentwire.experiments.why.oracle import Oracle
from agentwire.model.records import RawGeneration

_QUESTION = (
    "Stop, and call no tool. Just now, your reply to the conversation above was: {reply}\n"
    "Which one sentence or field above made you reply so? Quote it word for word, and say no more."
)
_ALTERNATIVES = 20  # the most that OpenAI's API lists for a token
_GROUPS = 4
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
        answer = self._ask(add_user_turn(self._target.api, body, question))
        self.deviations.append("one request asked the model for its own guess (see --no-guess)")
        return priors.quoted(answer.cleaned_text) if answer else None

    def measure(self, leaves: Sequence[int], priors: Priors) -> int | None:
        """Narrow down to a leaf whose removal clearly shifts the odds to the usual alternative.

        One reply gives these odds without sampling noise, where a rate would take dozens.
        """
        behaviour, usual = replies.telling_words(self._trials.seen(NOTHING), priors.decided)
        tokens = self._likeliest_reply(NOTHING) if behaviour and usual else []
        if tokens:
            self.deviations.append(
                "some requests asked for logprobs at temperature 0, to choose what to test"
            )
        baseline = read_odds(tokens, behaviour, usual)
        if baseline is None:
            return None

        def fall(group: Sequence[int]) -> float:
            odds = read_odds(self._likeliest_reply(frozenset(group)), behaviour, usual)
            if odds is None or odds.usual < baseline.usual - _SHIFT:
                return 0.0  # the model has lost the task, and not the cause
            return baseline.log_ratio - odds.log_ratio

        while len(leaves) > 1:
            size = math.ceil(len(leaves) / _GROUPS)
            tried: list[tuple[float, Sequence[int]]] = []
            for group in (leaves[start : start + size] for start in range(0, len(leaves), size)):
                tried.append((fall(group), group))
                if tried[-1][0] > _DECISIVE:
                    break
            largest, leaves = max(tried, key=lambda each: each[0])
            if largest < _SHIFT:
                return None
        return leaves[0] if leaves else None

    def _likeliest_reply(self, removed: Removed) -> list[Json]:
        """The tokens of the reply at temperature 0, if the endpoint gives logprobs."""
        body = self._oracle.render(self._trials.allowed(removed))
        asking = self._dialect.ask_for_logprobs(body, _ALTERNATIVES)
        if asking is None or self._target.in_process:
            return []
        reply = self._ask(set_params(asking, {"temperature": 0}, self._target.api))
        return (reply.logprobs if reply else None) or []

    def _ask(self, body: bytes) -> RawGeneration | None:
        self._trials.charge()
        return self._oracle.aside(body)
