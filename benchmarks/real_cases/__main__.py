"""Screen a half's candidates, run each method on the counted cases, and print the summary.

Every result is appended to a file as it comes, so the same command carries on after a stop.
"""

from __future__ import annotations

import argparse
import time
from pathlib import Path

from . import harness, methods, summary
from .candidates import candidates
from .screen import is_needed, screen

STEPS = ("screen", *methods.METHODS)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real_cases", description=__doc__)
    parser.add_argument("--steps", nargs="*", choices=STEPS, default=STEPS)
    parser.add_argument("--half", choices=("seen", "unseen"), default="seen")
    parser.add_argument("--only", nargs="+", metavar="CASE", help="run no other cases")
    parser.add_argument("--folder", type=Path, default=harness.RESULTS)
    parser.add_argument("--lock", type=Path, help="a file to flock during each case")
    args = parser.parse_args()
    for step in args.steps:
        for name, build in candidates(args.half).items():
            screened = harness.read(args.folder, "screen")
            if name in harness.read(args.folder, step) or name not in (args.only or [name]):
                continue
            if step != "screen" and not screened.get(name, {}).get("half"):
                continue
            case = build()
            if step == "screen" and not is_needed(case, screened.values()):
                continue
            if step != "screen" and case.digest != screened[name]["digest"]:
                raise SystemExit(f"{name} has changed since it was screened.")
            with harness.holding(args.lock):
                began = time.monotonic()
                row = screen(case) if step == "screen" else methods.run(step, case)
            harness.append(args.folder, step, {"case": name, **row})
            print(f"{step}: {name}, {time.monotonic() - began:.0f} s", flush=True)
    print(*summary.tables(args.folder), sep="\n")


if __name__ == "__main__":
    main()
