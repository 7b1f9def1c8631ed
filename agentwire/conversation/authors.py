"""Finds the dispatch in whose reply a text of a later request stood.

An application seldom passes a reply on untouched: it adds a label, wraps it in JSON or keeps one
sentence. So texts are compared by their words, and a request's text may hold more than was written.
"""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, takewhile

from agentwire._util import jsonio
from agentwire._util.errors import AgentwireError
from agentwire._util.text import WORD
from agentwire.conversation.dispatch import Dispatch
from agentwire.conversation.run import conversation_of, dispatch_of
from agentwire.model.parts import Turn
from agentwire.trace.catalog import TraceWarning, runs_before, trace_files
from agentwire.trace.trace import Trace

_DISTINCTIVE = 20  # a text this long that a model wrote earlier is no coincidence
_NEIGHBOURS = 4  # words beside a quotation, which show where it was copied from
_MOST_RUNS, _ENOUGH_DISPATCHES = 50, 1000
_ESCAPE = re.compile(r'\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt])(?:\\u[dD][c-fC-F][0-9a-fA-F]{2})?')
_STATEMENT_END = re.compile(r'[.!?](?:\s|$)|[\n。！？]|"\s*[:,}\]]')


@dataclass(frozen=True)
class Author:
    """A dispatch that wrote a text, and where in its reply."""

    dispatch: Dispatch
    tool: str | None = None  # the tool in whose arguments it stood
    in_reasoning: bool = False


def author(entered: Dispatch, index: int, text: str, *, other_runs: bool = False) -> Author | None:
    """Who wrote `text` in `entered.turns[index]`, the first request to hold it, if a model did."""
    turn, own = entered.turns[index], list(entered.lineage())[1:]
    if turn.role == "assistant":
        for by in (*entered.echoes, *own):
            if found := _written(by, text, least=1):
                return found
    for by in _earlier(entered, other_runs):
        found = wrote(by, text, turn) or _passed_on_whole(by, entered, turn, text)
        if found and not _quotes_same_source(by, entered, index, text, by in own):
            return None if _predates_writers(by, entered, index, text) else found
    return None


def wrote(by: Dispatch, text: str, turn: Turn) -> Author | None:
    """Find a text of a turn in a reply. A short one needs its neighbour from there beside it."""
    if found := _written(by, text, _DISTINCTIVE):
        return found
    own = (_words(text), _words(text.rpartition(":")[2]))
    for said, place in _places(by):
        pairs = (a + b[1:] for a, b in pairwise(_statements(said)) if a in own or b in own)
        if any(len(pair) >= _DISTINCTIVE and pair in _words(turn.text) for pair in pairs):
            return place
    return None


def _earlier(entered: Dispatch, other_runs: bool) -> Iterator[Dispatch]:
    """The dispatches that had ended when this one began, nearest first, its own run's first."""
    trace = entered.call.trace
    yield from filter(
        entered.began_after, map(dispatch_of, trace.calls[: entered.number - 1][::-1])
    )
    if other_runs:
        yield from filter(entered.began_after, trace._computed(_of_other_runs))


def _predates_writers(by: Dispatch, entered: Dispatch, index: int, text: str) -> bool:
    """Whether the same document was sent before `by`, or any other model, wrote the text."""
    turn, words = entered.turns[index], _words(text)
    if _words(turn.text) == words:
        return False
    other_run = by.call.trace is not entered.call.trace
    earlier = list(_earlier(entered, other_run))[::-1]
    if other_run and _may_lack_runs(entered.call.trace):
        # The oldest reader may have had the text from a run that is no longer read.
        earlier = [each for each in earlier if each.call.trace is by.call.trace]
    seen: set[int] = set()
    for each in takewhile(lambda each: each is not by, earlier):
        new = [read for read in each.turns if id(read) not in seen]
        seen.update(map(id, new))
        if any(_is_same_document(each, read, turn, words) for read in new):
            return True
        if wrote(each, text, turn) or _words(each.text) in words:
            break
    return False


def _may_lack_runs(trace: Trace) -> bool:
    """Whether the folder of a trace may hold earlier runs beyond those that are read."""
    many_files = len(trace_files(trace.files[0].parent)) > _MOST_RUNS
    return many_files or len(trace._computed(_of_other_runs)) >= _ENOUGH_DISPATCHES


def _of_other_runs(trace: Trace) -> list[Dispatch]:
    """The dispatches of the latest runs to start before this one's last, newest first."""
    found: list[Dispatch] = []
    try:
        for other in runs_before(trace, trace.calls[-1].ts, _MOST_RUNS):
            found += conversation_of(other).dispatches[::-1]
            if len(found) >= _ENOUGH_DISPATCHES:
                break
    except AgentwireError as error:  # a run was pruned a moment ago, for example
        warnings.warn(f"Not all earlier runs were read: {error}", TraceWarning, stacklevel=2)
    return found


def _written(by: Dispatch, text: str, least: int) -> Author | None:
    """Look for the text in a reply, and for the reply's sentences and values in the text."""
    words = _words(text)
    for said, place in _places(by):
        if len(text) >= least and (words in _words(said) if words.strip() else text in said):
            return place
        # A short phrase within a long text, such as a name, does not make the text a model's.
        parts = _statements(said)
        if any(len(part) >= max(_DISTINCTIVE, len(words) / 3) and part in words for part in parts):
            return place
    return None


def _places(by: Dispatch) -> list[tuple[str, Author]]:
    return [
        (by.text, Author(by)),
        *((ask.call.raw_arguments, Author(by, ask.name)) for ask in by.asks),
        (by.reasoning, Author(by, in_reasoning=True)),
        (by.raw_text, Author(by)),
    ]


def _statements(text: str) -> list[str]:
    return [words for words in map(_words, _STATEMENT_END.split(_unescaped(text))) if words.strip()]


def _passed_on_whole(by: Dispatch, entered: Dispatch, turn: Turn, text: str) -> Author | None:
    """Credit a short reply only as a whole turn, or as a piece of the very next request."""
    said, same_run = _words(by.text), by.call.trace is entered.call.trace
    whole = said == _words(turn.text) and (same_run or turn.role == "assistant")
    just_then = same_run and by.number == entered.number - 1
    is_telling = ":" in text or len(said.split()) > 2  # a bare "Yes" may be anyone's
    as_piece = just_then and is_telling and said == _words(text.rpartition(":")[2])
    return Author(by) if said.strip() and (whole or as_piece) else None


def _quotes_same_source(
    by: Dispatch, entered: Dispatch, index: int, text: str, same_conversation: bool
) -> bool:
    """Whether the model only quoted a document, which is itself sent again."""
    turn, words = entered.turns[index], _words(text)
    for at, read in enumerate(by.turns):
        if words in _words(" ".join([read.text, *(c.raw_arguments for c in read.tool_calls)])):
            tool = by.tool_name(at)
            same_tool = tool is not None and tool == entered.tool_name(index)
            both_rules = read.role == turn.role == "system"
            sent_again = _is_same_document(by, read, turn, words)
            if same_conversation or same_tool or both_rules or sent_again:
                return True
    return False


def _is_same_document(by: Dispatch, read: Turn, turn: Turn, words: str) -> bool:
    """Whether a turn that `by` read has some words, and another turn repeats it around them."""
    was_read = _words(read.text)
    return words in was_read and (
        was_read in _words(turn.text) or _copied_with_neighbours(by, read, turn, words)
    )


def _copied_with_neighbours(by: Dispatch, read: Turn, turn: Turn, words: str) -> bool:
    """Whether a turn has a text amid the words that the model read, and did not write."""
    before, found, after = _words(read.text).partition(words)
    sides = (before.split()[-_NEIGHBOURS:], after.split()[:_NEIGHBOURS])
    wider = (f" {' '.join(sides[0])}{words}", f"{words}{' '.join(sides[1])} ")
    return bool(found) and any(
        len(side) == _NEIGHBOURS
        and passage in _words(turn.text)
        and not any(passage in _words(said) for said, _ in _places(by))
        for side, passage in zip(sides, wider, strict=True)
    )


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: str(jsonio.loads_or(f'"{match[0]}"') or " "), text)


def _words(text: str) -> str:
    """Give a text's words with a space on each side, so that `in` finds whole words only."""
    return f" {' '.join(WORD.findall(_unescaped(text).lower()))} "
