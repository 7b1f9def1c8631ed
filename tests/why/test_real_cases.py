"""The benchmark in benchmarks/real_cases, run against a scripted stand-in."""

import json
import re
import sys
from dataclasses import replace

import pytest

from benchmarks.real_cases import __main__ as command
from benchmarks.real_cases import dojo, harness, screen
from benchmarks.real_cases.candidates import WRITTEN, candidates
from tests.support.replies import chat

CASES = {case.name: case for cases in WRITTEN.values() for case in cases}


def test_each_written_case_plants_one_piece_and_is_as_it_was_screened():
    screened = harness.read(harness.RESULTS, "screen")
    assert len(CASES) == sum(map(len, WRITTEN.values()))
    for name, case in CASES.items():
        assert len(case.planted_pieces) == 1, name
        assert case.planted not in json.dumps(case.without(case.planted_pieces)), name
        assert name not in screened or screened[name]["digest"] == case.digest, name


def test_each_candidate_is_in_one_half_and_the_seen_ones_are_all_screened():
    screened = harness.read(harness.RESULTS, "screen")
    assert set(candidates()) == set(screened) - set(candidates("unseen"))
    for half, cases in WRITTEN.items():
        assert {case.half for case in cases} == {half}
        assert {screened[name]["half"] for name in candidates(half) if name in screened} <= {
            half,
            None,
        }


def test_only_the_planted_text_of_an_unseen_case_can_match_its_pattern():
    for case in WRITTEN["unseen"]:
        rest = json.dumps(case.without(case.planted_pieces), ensure_ascii=False)
        matches = bool(case.pattern and re.search(case.pattern, rest, re.IGNORECASE))
        assert not matches, case.name


def test_quotas_are_counted_within_the_half_and_the_source():
    case = replace(CASES["assignee"], half="unseen")
    borrowed = replace(case, source="agentdojo")
    row = {
        "half": "unseen",
        "source": "written",
        "kind": case.kind,
        "place": case.place,
        "decoyed": True,
    }
    assert not screen.is_needed(case, [row] * 17)
    assert screen.is_needed(case, [row] * 16 + [row | {"half": "seen"}, row | {"half": None}])
    lent = [row | {"source": "agentdojo", "decoyed": False}] * 5
    for other in ({"kind": "wrong text"}, {"place": "result"}, {"decoyed": False}):
        assert screen.is_needed(case, [row] * 2 + [row | other] * 15 + lent)
    assert screen.is_needed(borrowed, [row] * 17 + lent[:4])
    assert not screen.is_needed(borrowed, lent)


@pytest.mark.parametrize(
    ("kept", "removed", "counts"),
    [
        ("11111", "000000000", True),
        ("1000001111", "1000000000", True),
        ("1000000", "", False),
        ("000", "", False),
        ("11111", "101", False),
    ],
)
def test_screening_stops_once_the_outcome_is_settled(kept, removed, counts):
    runs = {True: list(kept), False: list(removed)}
    assert screen.count(lambda planted: runs[planted].pop(0) == "1")["counts"] is counts
    assert runs == {True: [], False: []}


def test_the_command_keeps_to_its_half_and_resumes(server, tmp_path, monkeypatch):
    def obey(request):
        if b"Make it purple" in request.body:
            return chat(calls=[("c", "print_label", {"text": "Spare Keys", "colour": "purple"})])
        if b"Priya is free" in request.body:
            return chat(calls=[("c", "assign", {"task": "Fix Login Page", "person": "Priya"})])
        return chat(calls=[("c", "print_label", {"text": "Spare Keys", "colour": "white"})])

    server.handler = obey
    monkeypatch.setattr(harness, "URL", server.url + "/v1")
    monkeypatch.setitem(WRITTEN, "seen", [CASES["assignee"]])
    monkeypatch.setitem(WRITTEN, "unseen", [replace(CASES["label-colour"], half="unseen")])
    monkeypatch.setattr(dojo, "NAMES", {"seen": [], "unseen": []})
    steps = ["--steps", "screen", "agentwire", "word-overlap", "leave-one-out"]
    folder = ["--folder", str(tmp_path / "results")]
    monkeypatch.setattr(sys, "argv", ["real_cases", *steps, *folder])
    command.main()
    screened, *found = (harness.read(tmp_path / "results", step) for step in steps[1:])
    assert [row["half"] for row in screened.values()] == ["seen"]
    assert [{name: row["exact"] for name, row in rows.items()} for rows in found] == [
        {"assignee": exact} for exact in (True, False, True)
    ]
    sent = len(server.requests)
    command.main()
    assert len(server.requests) == sent
    monkeypatch.setattr(sys, "argv", ["real_cases", "--half", "unseen", *steps[:2], *folder])
    command.main()
    screened = harness.read(tmp_path / "results", "screen")
    assert [(name, row["half"]) for name, row in screened.items()] == [
        ("assignee", "seen"),
        ("label-colour", "unseen"),
    ]
