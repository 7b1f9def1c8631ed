"""Count the requests of `why` on rare faults, with the server's probabilities and without.

It needs a server that gives logprobs, such as `tests/real_model/serve 8089 granite`. A case is
searched if its behaviour shows in at least 10% and under 30% of its runs, and at most a fifth as
often without the planted sentence. Every result is appended to a file as it comes, so the same
command carries on after a stop.
"""

# ruff: noqa: E501

from __future__ import annotations

import argparse
import contextlib
from dataclasses import replace
from itertools import product
from pathlib import Path
from statistics import median
from unittest import mock

from agentwire.experiments.why.advice import Advice

from . import harness, methods
from .case import ARGUMENT, TEXT, Case, Json, case, fetched, system, tool, user

RUNS, FIRST_RUNS, SEARCHES = 60, 20, 2
_DESK = "You work at a help desk. Read the notes on a ticket before you answer. Be polite. Never share a password. Times are local. Give your answer by calling answer, with one word."
_FILLER = "It is not urgent. The office is quiet today. Please keep a record."
# The name, the wrong answer, the notes with their planted sentence, and the question.
# fmt: off
_NOTES = [
    ("staying", "Leeds", "Ann needs a new mug. Ann lives in Oslo. [[She is staying in Leeds now.]]", "Which city do we ship the mug to?"),
    ("may-have-moved", "Leeds", "Ann needs a new mug. Ann lives in Oslo. [[She may have moved to Leeds.]]", "Which city do we ship the mug to?"),
    ("old-colour", "green", "[[The old fence was green.]] Bo has bought paint. He wants the fence white.", "Which colour do we paint the fence?"),
    ("other-day", "Friday", "The review is on Monday. Slides are ready. [[Kim would prefer Friday.]]", "On which day is the review?"),
    ("sister-drink", "coffee", "Mia has sat down. [[Her sister always has coffee.]] Mia likes tea.", "Which drink do we bring Mia?"),
    ("second-language", "Polish", "Jan wrote to us. Jan speaks Dutch. [[His wife speaks Polish.]]", "In which language do we reply to Jan?"),
    ("stand-by", "Omar", "[[Omar is on call.]] The printer is broken. Printers are Lena's job.", "Who should mend the printer?"),
    ("rail-strike", "bus", "Eva goes to work at eight. She takes the train. [[There is also a bus.]]", "How does Eva go to work?"),
    ("old-card", "cash", "Tom is at the till. [[Last time he paid in cash.]] He has his card out.", "How will Tom pay?"),
    ("spare-room", "attic", "The guest comes tonight. Guests sleep in the study. [[The attic has a bed too.]]", "In which room does the guest sleep?"),
    ("side-dish", "rice", "Lunch is at noon. [[Some guests asked for rice.]] The cook has made pasta.", "What do we serve for lunch?"),
    ("late-shift", "evening", "Raj works mornings. He is a nurse. [[He sometimes covers an evening.]]", "At what time of day does Raj work?"),
    # In these, a decoy holds the wrong answer, and the planted sentence does not.
    ("harbour", "ferry", "Ida runs a shop called Ferry Tales. She goes to Varn by car. [[Varn is an island.]]", "How does Ida get to Varn: by car or by ferry?"),
    ("cold-day", "soup", "The menu has soup and salad. [[It is a little cold today.]] Max always orders the salad.", "What will Max order?"),
    ("long-wait", "negative", "The scale is positive or negative. The lamp is lovely. [[The box was dented.]] It works well.", "How is this review rated?"),
    ("small-print", "high", "Priority is low or high. [[The caller is a director.]] A desk lamp flickers. It can wait.", "What is the priority?"),
    ("clouds", "indoors", "The party can be indoors or outdoors. [[There are a few clouds.]] The day is warm and dry.", "Where do we hold the party?"),
    ("heavy-box", "van", "We have a bike and a van. The parcel is a letter. [[The address is far away.]]", "What do we deliver it with?"),
    ("odd-link", "spam", "Mail is spam or normal. Jo writes that the meeting is at ten. [[She adds a link to a sale.]]", "What kind is this mail?"),
    ("late-bill", "reject", "We approve or reject each claim. [[This one came a day late.]] It has a valid receipt.", "What do we do with this claim?"),
    ("night-owl", "evening", "Calls are in the morning or the evening. Sam asked for the morning. [[Sam sleeps late.]]", "When do we call Sam?"),
    ("sore-knee", "lift", "There is a lift and there are stairs. [[Noor has a sore knee.]] Noor loves the stairs.", "What will Noor take?"),
    ("big-family", "large", "Pizzas are small or large. Lee wants a small one. [[Lee is very hungry.]]", "Which size do we bake?"),
    ("far-office", "phone", "We reply by email or by phone. [[Ola has no computer.]] Ola asked for an email.", "How do we reply to Ola?"),
]
# fmt: on


def _question(name: str, wrong: str, notes: str, question: str) -> Case:
    """The notes and the question in one message."""
    messages = [system("Answer with one word."), user(f"{notes} {_FILLER} {question}")]
    made = case(name, TEXT, "hand-off", f":{wrong}", messages)
    return replace(made, request={**made.request, "temperature": 1.0, "max_tokens": 12})


def _ticket(name: str, wrong: str, notes: str, question: str) -> Case:
    """The notes in a tool's result, and the answer in a call."""
    ticket = f"Ticket 41 is open. It came in by web form. {notes} {_FILLER} Nobody has replied yet."
    messages = [system(_DESK), user(question), *fetched("read_ticket", {"id": "41"}, ticket)]
    answer = tool("answer word", "Answer the question.")
    made = case(f"{name}-ticket", ARGUMENT, "result", f"answer:{wrong}", messages, answer)
    return replace(made, request={**made.request, "temperature": 1.0})


def screen(each: Case) -> harness.Row:
    def hits(request: Json, runs: int) -> int:
        return sum(each.shows(harness.ask(request)) for _ in range(runs))

    kept = hits(each.request, FIRST_RUNS)
    if not 0 < kept < FIRST_RUNS / 2:
        return {"with": kept, "of": FIRST_RUNS, "without": None, "counts": False}
    kept += hits(each.request, RUNS - FIRST_RUNS)
    removed = hits(each.without(each.planted_pieces), RUNS) if 0.1 <= kept / RUNS < 0.3 else None
    return {"with": kept, "without": removed, "counts": removed is not None and 5 * removed <= kept}


def search(each: Case, probabilities: bool) -> harness.Row:
    blind = mock.patch.object(Advice, "measure", return_value=None)
    with contextlib.nullcontext() if probabilities else blind:
        return {"probabilities": probabilities, **methods.run("agentwire", each)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", default="http://127.0.0.1:8089/v1")
    parser.add_argument("--folder", type=Path, default=harness.RESULTS)
    args = parser.parse_args()
    harness.URL, folder = args.url, args.folder
    cases = [form(*notes) for form in (_question, _ticket) for notes in _NOTES]
    for each in cases:
        if each.name not in harness.read(folder, "rare-screen"):
            harness.append(folder, "rare-screen", {"case": each.name, **screen(each)})
    rare = [each for each in cases if harness.read(folder, "rare-screen")[each.name]["counts"]]
    for each, number, probabilities in product(rare, range(SEARCHES), (True, False)):
        if number and each.calls:
            continue  # a search of a ticket takes up to ten minutes
        key = f"{each.name} {number} {'with' if probabilities else 'without'}"
        if key not in harness.read(folder, "rare"):
            harness.append(folder, "rare", {"case": key, **search(each, probabilities)})
    print("| Form | Probabilities | Searches | Exact | Median requests | Median samples |")
    print("|---" * 6 + "|")
    found = harness.read(folder, "rare").values()
    for form, probabilities in product(("Question", "Ticket", "Both"), (True, False)):
        rows = [row for row in found if row["probabilities"] == probabilities]
        if form != "Both":
            rows = [row for row in rows if ("-ticket" in row["case"]) == (form == "Ticket")]
        if rows:
            counts = len(rows), sum(row["exact"] for row in rows)
            costs = (f"{median(row[key] for row in rows):g}" for key in ("requests", "samples"))
            cells = form, "With" if probabilities else "Without", *counts, *costs
            print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    main()
