"""Reading from one reply's logprobs how likely the behaviour was, also where it did not show."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from agentwire._util.jsonio import Json
from agentwire._util.text import WORD
from agentwire.analysis.logprobs import Token, probability, read_token
from agentwire.experiments.why.attribution.replies import ANY_CALL

_CALL_MARKUP = ("<", "[", "{")  # as in <tool_call> and [TOOL_CALLS]
_LEAST_LOGPROB = -50  # OpenAI writes -9999 for a very unlikely token


@dataclass(frozen=True)
class Odds:
    """The best chances, as logprobs, that a reply had of the behaviour and of the usual reply."""

    behaviour: float
    usual: float

    @property
    def log_ratio(self) -> float:
        return self.behaviour - self.usual


@dataclass(frozen=True)
class _Word:
    """A word, or the start of one, that a reply had the chance to write at a token."""

    at: int
    letters: str
    chance: float


def read_odds(
    logprobs: Sequence[Json], behaviour: frozenset[str], usual: frozenset[str]
) -> Odds | None:
    """Find the chances of writing a word of the behaviour, and a word of the usual reply.

    The words may stand anywhere, since an edit of the request also changes the reply's wording.
    None where no usual word is listed, or no alternative to it.
    """
    tokens = list(map(read_token, logprobs))
    written, unwritten = _words(tokens)

    def likeliest(wanted: frozenset[str], others: frozenset[str]) -> tuple[float, int]:
        chances: dict[int, float] = defaultdict(float)
        for word in written:
            chances[word.at] += word.chance * (word.letters in wanted)
        for word in unwritten:
            chances[word.at] += word.chance * _starts(word.letters, wanted, others)
        return max(((chance, at) for at, chance in chances.items()), default=(0.0, 0))

    chance, (usual_chance, at) = likeliest(behaviour, usual)[0], likeliest(usual, behaviour)
    if usual_chance and not chance and len(listed := _listed(tokens[at])) > 1:
        chance = min(listed.values())  # what is not listed is no likelier than the last that is
    return Odds(math.log(chance), math.log(usual_chance)) if chance and usual_chance else None


def _words(tokens: Sequence[Token]) -> tuple[list[_Word], list[_Word]]:
    """The whole words of a reply, and what its listed alternatives would have begun."""
    written: dict[int, _Word] = {}
    unwritten: list[_Word] = []
    unfinished = None
    for at, token in enumerate(tokens):
        words = {
            text: _word(at, text, chance, unfinished) for text, chance in _listed(token).items()
        }
        unfinished = None
        if word := words.pop(token.text, None):
            written[word.at] = word
            unfinished = word if token.text[-1].isalnum() else None
        unwritten += filter(None, words.values())
    return list(written.values()), unwritten


def _word(at: int, text: str, chance: float, unfinished: _Word | None) -> _Word | None:
    """The word that a token begins or carries on."""
    if at == 0 and text.startswith(_CALL_MARKUP):
        return _Word(at, ANY_CALL, chance)
    if unfinished:
        longer = WORD.match(unfinished.letters + text.lower())
        if longer and longer.end() > len(unfinished.letters):
            return _Word(unfinished.at, longer[0], unfinished.chance * chance)
    found = WORD.search(text.lower())
    return _Word(at, found[0], chance) if found else None


def _listed(token: Token) -> dict[str, float]:
    return {
        text: probability(max(_LEAST_LOGPROB, logprob))
        for text, logprob in ((token.text, token.logprob), *token.top)
        if logprob is not None
    }


def _starts(letters: str, wanted: frozenset[str], others: frozenset[str]) -> bool:
    """Whether some letters are a wanted word, or two or more that start one and no other."""
    fits = [any(word.startswith(letters) for word in group) for group in (wanted, others)]
    return letters in wanted or (len(letters) > 1 and fits == [True, False])
