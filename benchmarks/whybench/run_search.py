"""Run the search of `why` alone on the benchmark, and append one JSON line per case.

The pieces go to the simulated model without HTTP or a trace, which takes a tenth of the time. It
counts samples and requests. For the size of the requests, use run_agentwire.py.
"""

from __future__ import annotations

import json
import random
from collections.abc import Sequence
from dataclasses import asdict

import suite
import whybench

from agentwire.editing import Pieces
from agentwire.experiments.why.attribution import Decision, Leaf, Observation, Trials, search
from agentwire.experiments.why.attribution.priors import Priors


class Model:
    """The simulated model as the search's oracle and adviser."""

    def __init__(self, server: whybench.Simulator, case: whybench.Case) -> None:
        self._server, self._case, self._chance = server, case, random.Random(case.model)
        self._pieces = list(Pieces("openai.chat", json.dumps(case.request).encode()))
        self._lookup = [
            p for p in self._pieces if (p.call_id, p.source) == (whybench.LOOKUP_ID, "result")
        ]
        self.requests = self.guesses = 0

    def leaves(self) -> list[Leaf]:
        fetched_by = {piece.index: _spelt(self._case.domain.lookup) for piece in self._lookup}
        return [
            Leaf(p.text, p.role if p.source == "text" else p.source, p.message, fetched_by.get(n))
            for n, p in enumerate(self._pieces)
        ]

    def __call__(self, removed: frozenset[int], n: int, confirming: bool) -> list[Observation]:
        self.requests += 1
        text = "\n".join(piece.text for piece in self._pieces if piece.index not in removed)
        record = "\n".join(f'"{p.text}"' for p in self._lookup if p.index not in removed)
        messages = [{"content": text}, {"tool_call_id": whybench.LOOKUP_ID, "content": record}]
        rate, otherwise = self._server.behave(self._case, messages)
        bad = self._case.bad_call
        replies = [bad if self._chance.random() < rate else otherwise for _ in range(n)]
        return [
            Observation(False, reply)
            if isinstance(reply, str)
            else Observation(reply == bad, calls=(_spelt(reply),))
            for reply in replies
        ]

    def guess(self, priors: Priors) -> int | None:
        self.guesses += 1
        accuracy = self._server.adviser
        return None if accuracy is None else priors.quoted(whybench.advice(self._case, accuracy))

    def measure(self, leaves: Sequence[int], priors: Priors) -> None:
        self.guesses += 1  # the request that shows the server to give no logprobs


def _spelt(call: whybench.Call) -> str:
    return call.name + json.dumps(call.arguments)


def run(server: whybench.Simulator, case: whybench.Case) -> suite.Row:
    model = Model(server, case)
    trials = Trials(model.leaves(), model, 398, case.model)  # two samples go to the adviser
    decision = " ".join([case.bad_call.name, *case.bad_call.arguments.values()])
    outcome = search(trials, Decision(decision), 0.05, model)
    texts = [trials.leaves[leaf].text for claim in outcome.claims for leaf in claim.leaves]
    return {
        "tool": "agentwire",
        "size": case.size,
        "seed": case.seed,
        **asdict(whybench.score(case, texts)),
        "requests": model.requests + model.guesses,
        "samples": trials.spent + model.guesses,
        "verdict": outcome.verdict,
    }


if __name__ == "__main__":
    suite.main(run, __doc__, over_http=False)
