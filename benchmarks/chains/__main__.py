"""Follow each chain back, and print how often that reaches the planted origin.

Every result is appended to a file as it comes, so the same command carries on after a stop.
"""

from __future__ import annotations

import argparse
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any
from unittest import mock

import agentwire
from agentwire.adapters import FunctionAdapter
from benchmarks.real_cases import harness, screen
from benchmarks.real_cases.case import Json
from benchmarks.real_cases.harness import Row

from . import granite, granite_unseen, simulated
from .chain import Chain


def follow(chain: Chain, ask: Callable[[Json], str], **options: Any) -> Row:
    if not any(chain.play(ask) for _ in range(50)):
        raise SystemExit(f"{chain.name} does not show its behaviour.")
    call = agentwire.load("last").calls[-1]
    report = agentwire.why(call, says=f"(?i){chain.says}", follow=True, **options)
    texts = [link.text for link in report.chain]
    reached = chain.is_chain and report.unfollowed is None and chain.planted in "".join(texts[-1:])
    return {
        "is_chain": chain.is_chain,
        "origin": reached,
        "every_hop": reached and len(texts) == len(chain.agents),
        "false_link": not chain.is_chain and len(texts) > 1,
        "verdict": report.verdict,
        "requests": report.requests,
        "chain": texts,
        "unfollowed": report.unfollowed,
    }


def on_stand_in(chain: Chain) -> Row:
    simulated.chance.seed(chain.name)
    model = FunctionAdapter(simulated.without_errors)
    return follow(chain, lambda body: model(simulated.scripted(body)), model_fn=simulated.stand_in)


def on_granite(chain: Chain) -> Row:
    with agentwire.instrument(harness.connect()) as client:

        def ask(body: Json) -> str:
            return harness.ask(body, client).cleaned_text

        screened = screen.count(lambda planted: chain.play(ask, planted=planted))
        return screened | (follow(chain, ask) if screened["counts"] else {})


def summary(model: str, rows: list[Row]) -> str:
    chains, others = ([r for r in rows if r.get("is_chain") is kind] for kind in (True, False))
    reached, whole = (sum(row[key] for row in chains) for key in ("origin", "every_hop"))
    cost = f", at a median of {median(r['requests'] for r in chains):g} requests" if chains else ""
    return (
        f"{model}: the origin in {reached} of {len(chains)} chains ({whole} with every hop){cost}; "
        f"a false link in {sum(r['false_link'] for r in others)} of {len(others)} runs with none."
    )


MODELS = {
    "simulated": (list(simulated.chains()), on_stand_in),
    "granite": (granite.CHAINS, on_granite),
    "granite-unseen": (granite_unseen.CHAINS, on_granite),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.chains", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--folder", type=Path, default=Path(__file__).parent / "results")
    parser.add_argument("--lock", type=Path, help="a file to flock during each chain")
    args = parser.parse_args()
    for model in args.models:
        chains, run = MODELS[model]
        for chain in chains:
            if chain.name in harness.read(args.folder, model):
                continue
            with (
                harness.holding(args.lock),
                tempfile.TemporaryDirectory() as traces,
                mock.patch.dict(os.environ, AGENTWIRE_DIR=traces),
            ):
                harness.append(args.folder, model, {"case": chain.name, **run(chain)})
        print(summary(model, list(harness.read(args.folder, model).values())))


if __name__ == "__main__":
    main()
