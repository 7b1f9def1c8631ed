"""What the steps share: the model and the results files."""

from __future__ import annotations

import contextlib
import json
import os
import tempfile
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any
from unittest import mock

import openai

from agentwire import dialects
from agentwire.model.records import RawGeneration

from .case import API, Case, Json

Row = dict[str, Any]
RESULTS = Path(__file__).parent / "results"
URL = os.environ.get("REAL_MODEL_URL", "http://127.0.0.1:8090") + "/v1"
BUDGET = 400


def connect(url: str | None = None) -> openai.OpenAI:
    return openai.OpenAI(base_url=url or URL, api_key="none", timeout=900)


_plain = cache(connect)  # a client that records nothing


def ask(request: Json, client: openai.OpenAI | None = None) -> RawGeneration:
    reply = (client or _plain(URL)).chat.completions.create(**request)
    return dialects.read_reply(API, reply.to_json().encode()).generations[0]


def ask_until_shown(case: Case, client: openai.OpenAI | None = None) -> RawGeneration:
    """Send the case until a reply shows the behaviour: that call is the one to explain."""
    for _ in range(50):
        if case.shows(reply := ask(case.request, client)):
            return reply
    raise SystemExit(f"{case.name} no longer shows its behaviour: is this the screened model?")


def read(folder: Path, name: str) -> dict[str, Row]:
    path = folder / f"{name}.jsonl"
    lines = path.read_text().splitlines() if path.exists() else []
    return {row["case"]: row for row in map(json.loads, lines)}


def append(folder: Path, name: str, row: Row) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / f"{name}.jsonl").open("a") as out:
        print(json.dumps(row), file=out)


@contextlib.contextmanager
def empty_trace_folder() -> Iterator[None]:
    """Record into a new folder, so that the sample cache starts empty."""
    with tempfile.TemporaryDirectory() as folder, mock.patch.dict(os.environ, AGENTWIRE_DIR=folder):
        yield


@contextlib.contextmanager
def holding(lock: Path | None) -> Iterator[None]:
    """Hold a lock file, by which several users of one model take turns."""
    if lock is None:
        yield
        return
    import fcntl

    with lock.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield
    time.sleep(0.2)  # so that whoever is waiting gets it
