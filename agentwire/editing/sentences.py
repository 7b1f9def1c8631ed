"""Cutting text into lines, and lines into sentences and the markup between them.

Prose, code, tables and HTML all go through the same rules, since a tool result can be any mix of
them. Where a rule is unsure it cuts: a cause in two halves is still found, but two sentences in
one piece can never be told apart.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

import sentencex  # type: ignore[import-untyped]


class TextRange(NamedTuple):
    start: int
    end: int
    content: bool = True  # False for markup, which stays while anything around it does


_LINE = re.compile(r"[^\r\n\u2028\u2029]+")
_MARKER = re.compile(r"\s*(?:(?:[-*+•>]+|#+|//+|\d{1,3}[.)])\s+)*")
_WRAPPED = re.compile(r"(?:[^\W\d]+,? ){2}[\w'’-]+,?$")
_UNFINISHED = re.compile(r"(?:,|\b(?:an?|the|to|of|and|or|in|on|for|with|by|at|from|is|that))$")
_ENDS_SENTENCE = re.compile(r"[.!?][\"'”’)]*(?:\s|$)")

_BLOCKS = (
    "html|head|body|title|meta|link|script|style|div|span|p|br|hr|h[1-6]|[uod]l|li|d[td]|table|"
    "thead|tbody|t[rdh]|section|article|header|footer|nav|main|aside|blockquote|pre|form|input|"
    "button|label|option|img"
)
_TAG = r"</?[A-Za-z][\w:-]*(?:\s+[\w:-]+=[^<>]{0,2000})?/?>"
_MARKUP = (
    rf"</?(?:{_BLOCKS})(?:\s[^<>]{{0,2000}})?/?>|<!--|-->|(?<!\S)/\*+(?=\s)|(?<=\s)\*/|\"\"\""
    rf"|(?:^|(?<=[.!?>。])|(?<=[.!?] ))(?!<(?:a|b|i|em|strong|code)\b){_TAG}"
    r"|</[\w:-]+>(?=\s*(?:<|$))|(?<=\s)(?:#|//)(?=\s)"
)
_PLAIN_MARKUP = re.compile(_MARKUP)
_ROW_MARKUP = re.compile(_MARKUP + r"|\||\t")
# Tools often return str() of a dict or a list, which is not JSON.
_LITERAL = re.compile(r"[\[{(]+['\"]|\[?\w+\(\w+=")
_LITERAL_MARKUP = re.compile(
    _MARKUP + r"""|[\[{]*['"]\w+['"]: ['"]|\w+=['"]|(?<=[.!?])['"](?=[,)\]}])"""
    r"""|['"][\]})]*(?:,(?= )|$)|(?:^[\[{(]+|(?<=, ))['"](?!\w+['"]:)|\\n"""
)
_ATTRIBUTE = re.compile(r"""=\s*(?:"([^"]*)"|'([^']*)')""")

_TERMINAL = re.compile(r"[.!?…。！？।॥؟۔።։။។]")
_ENCLOSING = re.compile(r"""["'`“”„‘’«»‹›「」『』()（）\[\]{}<>*_]""")
_CLOSERS = re.compile(r"""(?:["'`”“’»›」』)）\]}*_]|</\w+>)*""")
_INLINE_TAG = re.compile(_TAG)
# sentencex runs on after any abbreviation or initial, as in "Ask Acme Inc. Forward it".
_BEFORE_CAPITAL = re.compile(r"([\w.]{1,20})\.(?=\s+([A-Z]\w*))")
_TITLE = re.compile(r"(?:[A-Z]\.)*[A-Z]|[DMSJHF]rs?|Ms|Sra|Mme|Prof|St|Mt|vs|cf|e\.g|i\.e|z\.B|bzw")
_OPENER = re.compile(
    r"The[ny]?|Th(?:is|at|ere|ese)|I[tfn]|You|Your|We|Please|Do|Always|Never|When|Use|All|But"
)
_WORD = re.compile(r"[^\W_]|[^\x00-\x7f\s\u2500-\u259f]")


def sentences_of(text: str) -> Iterator[str]:
    """Yield the sentences of a text, without the markup between them."""
    for line in lines(text, 0, len(text)):
        yield from (text[span.start : span.end] for span in split_line(text, line) if span.content)


def lines(text: str, start: int, end: int) -> list[TextRange]:
    """The lines that are not blank, with those of a hard-wrapped sentence joined."""
    found: list[TextRange] = []
    for line in reversed(list(_nonblank(text, start, end))):
        if found and _runs_on(text, line, found[-1]):
            line = TextRange(line.start, found.pop().end)
        found.append(line)
    return found[::-1]


def _nonblank(text: str, start: int, end: int) -> Iterator[TextRange]:
    for line in _LINE.finditer(text, start, end):
        if length := len(line[0].rstrip()):
            yield TextRange(line.start(), line.start() + length)


def _runs_on(text: str, line: TextRange, following: TextRange) -> bool:
    if line.end - line.start < 40 or text.count("\n", line.end, following.start) != 1:
        return False
    ending = text[line.end - 40 : line.end]
    opening = text[following.start : following.end].lstrip()[:1]
    continues = opening.islower() or (opening.isalnum() and _UNFINISHED.search(ending))
    return bool(
        continues
        and _WRAPPED.search(ending)
        and _ENDS_SENTENCE.search(text, following.start, following.end)
    )


def split_line(text: str, line: TextRange) -> list[TextRange]:
    """The sentences and markup of a line, after its indentation and any bullet."""
    marker = _MARKER.match(text, line.start, line.end)
    start = marker.end() if marker else line.start
    body = text[start : line.end]
    markup = _LITERAL_MARKUP if _LITERAL.match(body) else _PLAIN_MARKUP
    spans = list(_around_markup(body, markup))
    if len(spans) > 1 and (body.startswith("|") or "\t" in body):
        spans = list(_around_markup(body, _ROW_MARKUP))
    return [TextRange(start + span.start, start + span.end, span.content) for span in spans]


def _around_markup(body: str, markup: re.Pattern[str]) -> Iterator[TextRange]:
    at = 0
    for mark in markup.finditer(body):
        yield from _sentences(body, at, mark.start())
        at = mark.start()
        for attribute in _ATTRIBUTE.finditer(body, at, mark.end()):
            start, end = attribute.span(attribute.lastindex or 0)
            yield TextRange(at, start, content=False)
            yield from _sentences(body, start, end)
            at = end
        yield TextRange(at, mark.end(), content=False)
        at = mark.end()
    yield from _sentences(body, at, len(body))


def _sentences(body: str, start: int, end: int) -> Iterator[TextRange]:
    text, at = body[start:end], 0
    for cut in [*_sentence_ends(text), len(text)]:
        sentence = text[at:cut]
        if stripped := sentence.strip():
            first = start + at + len(sentence) - len(sentence.lstrip())
            yield TextRange(first, first + len(stripped), bool(_WORD.search(stripped)))
        at = cut


def _sentence_ends(text: str) -> list[int]:
    if not _TERMINAL.search(text, 0, len(text) - 1):
        return []
    # sentencex keeps whatever is in quotes or brackets together, so it is not shown them.
    masked = _ENCLOSING.sub(" ", _INLINE_TAG.sub(lambda tag: " " * len(tag[0]), text))
    masked = masked.encode("utf-8", "replace").decode()
    candidates, at = set(), 0
    for segment in sentencex.segment("en", masked):
        if (found := masked.find(segment.strip(), at)) >= 0:
            at = found + len(segment.strip())
            candidates.add(at)
    for match in _BEFORE_CAPITAL.finditer(masked):
        is_initial, opens = match[1].isupper(), _OPENER.fullmatch(match[2])
        if not _TITLE.fullmatch(match[1]) or (is_initial and opens):
            candidates.add(match.end())
        elif not (is_initial or opens):  # sentencex lacks some titles, such as "Ms."
            candidates.discard(match.end())
    return sorted({end for at in candidates if (end := _confirmed_end(text, at))})


def _confirmed_end(text: str, at: int) -> int | None:
    """Where a sentence ends, closing quotes included; None for `a ? b`, `x.y` and the like."""
    closers = _CLOSERS.match(text, at)
    end = closers.end() if closers else at
    if at < 2 or not text[at - 1].isascii():
        return end
    after = text[end : end + 2]
    if not after[:1].isspace():
        glued = text[at - 2].islower() and re.match(r"[A-Z][a-z]* [a-z]", text[end : end + 20])
        return end if glued else None
    in_expression = text[at - 2].isspace() and not after[1:].isupper()
    quoted_inside = end > at and after[1:].islower()
    return None if in_expression or quoted_inside else end
