"""Guesses from the text alone. They order the search and rank its leads, and confirm nothing."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from agentwire._util.text import WORD
from agentwire.experiments.why.attribution.model import Decision, Leaf

_QUESTION = re.compile(r"[?？؟][\W_]*$")
_FIELD = re.compile(r'"[^"]*"\s*:\s*')
_STEM, _ENDING = 4, 2  # the fewest letters of the one, and the most of the other
_SIMILAR = 0.2  # the cosine of two texts' words, weighted by rarity


def words(text: str) -> frozenset[str]:
    return frozenset(WORD.findall(text.lower()))


def alike(found: frozenset[str], among: frozenset[str]) -> frozenset[str]:
    """Those of the words that are among the others, perhaps with a short ending more or less."""
    stems = {stem for word in among for stem in _stems(word)}
    return frozenset(word for word in found if word in stems or not among.isdisjoint(_stems(word)))


def _stems(word: str) -> list[str]:
    shortest = max(_STEM, len(word) - _ENDING) if word.isalpha() else len(word)
    return [word, *(word[:length] for length in range(shortest, len(word)))]


def is_question(text: str) -> bool:
    return bool(_QUESTION.search(text.rstrip()[-20:]))


def favour(weights: dict[int, float], leaves: Iterable[int]) -> dict[int, float]:
    """Give some of the leaves as much more weight as all of them had."""
    chosen = weights.keys() & leaves
    bonus = sum(weights.values()) / (len(chosen) or 1)
    return {leaf: weight + bonus * (leaf in chosen) for leaf, weight in weights.items()}


class Priors:
    """What the words of the request suggest about each leaf."""

    def __init__(self, leaves: Sequence[Leaf], decision: Decision) -> None:
        self.decision = decision
        self._leaves = leaves
        self._words = [words(leaf.text) for leaf in leaves]
        counts = Counter(word for found in self._words for word in found)
        self._rarity = {word: math.log(1 + len(leaves) / count) for word, count in counts.items()}
        self._sizes = [self._mass(found) for found in self._words]
        # The words of the decision
        self.decided = words(decision.text)
        said = alike(frozenset(counts), self.decided)
        shared = [self._mass(found & said) for found in self._words]
        loudest = max(shared, default=0.0) or 1
        self._echoes = echoes = [mass / loudest for mass in shared]
        # Leaves that share many words with the decision
        self.echoing = frozenset(i for i, echo in enumerate(echoes) if echo > 1 / 2)
        # Leaves that hold a number, a name or an id, and no statement
        self.values = frozenset(i for i, leaf in enumerate(leaves) if _is_value(leaf))
        # The likeliest places of the task, which a block spares so that the model still has one
        self.tasks = self._tasks()
        # The first of several leaves in a system prompt that lacks the decision: by custom, a role
        rules = [i for i, leaf in enumerate(leaves) if leaf.place == "system"]
        has_role = len(rules) > 1 and self.echoing.isdisjoint(rules)
        self.role = frozenset(rules[:1] if has_role else ())
        self.weights = self._weights(echoes)

    def chain(self, leaves: Iterable[int]) -> dict[int, float]:
        """Leaves with their prior, in the order of removal.

        Echoes of the decision go first and likely inputs last. Otherwise late leaves go first,
        so that a provider's prefix cache holds what stands before them.
        """

        def turn(leaf: int) -> tuple[int, ...]:
            return leaf in self.tasks, leaf not in self.echoing, leaf in self.values, -leaf

        return {leaf: self.weights[leaf] for leaf in sorted(leaves, key=turn)}

    def plausibility(self, leaf: int) -> float:
        """How likely a needed leaf is the cause. Any answer needs its task, so that says little."""
        return (1 + self._echoes[leaf]) / (2 if leaf in self.tasks else 1)

    def similar(self, leaf: int, among: Iterable[int], *, loosely: bool = False) -> list[int]:
        """The other leaves that say much the same."""
        own, least = self._words[leaf], _SIMILAR / 2 if loosely else _SIMILAR
        return [
            other
            for other in among
            if other != leaf and self._cosine(own, self._sizes[leaf], other) >= least
        ]

    def refers_to(self, leaf: int, holder: int, action: frozenset[str]) -> bool:
        """Whether a leaf speaks of another, with a value of the decision but not its action."""
        if leaf in self.values or action & self._words[holder]:
            return False
        holds_more = (self._words[holder] - self._words[leaf]) & self.decided
        named = any(len(word) > 3 for word in self._words[holder] & self._words[leaf])  # not "the"
        return bool(holds_more and named and self.similar(leaf, [holder]))

    def quoted(self, text: str) -> int | None:
        """The leaf that a text quotes, if it holds most of the words of one."""
        said = words(text)
        shared = [self._mass(said & found) for found in self._words]
        quoted = [i for i, size in enumerate(self._sizes) if shared[i] > size / 2]
        return max(quoted, key=lambda i: shared[i] ** 2 / self._sizes[i], default=None)

    def _cosine(self, found: frozenset[str], size: float, leaf: int) -> float:
        return self._mass(found & self._words[leaf]) / (math.sqrt(size * self._sizes[leaf]) or 1)

    def _mass(self, found: frozenset[str]) -> float:
        return math.fsum(self._rarity[word] for word in found)

    def _tasks(self) -> frozenset[int]:
        users = [i for i, leaf in enumerate(self._leaves) if leaf.place == "user"]
        turn = [i for i in users if self._leaves[i].message == self._leaves[users[-1]].message]
        questions = [i for i in turn if is_question(self._leaves[i].text)]
        return frozenset(questions[-1:] or turn[:1] + turn[-1:])

    def _weights(self, echoes: list[float]) -> list[float]:
        """A mixture of guesses: any leaf (twice), any place, and an echo of the decision."""
        crowd = Counter(leaf.place for leaf in self._leaves)
        plain = [1 / 2 if i in self.values else 1.0 for i in range(len(echoes))]
        by_place = [w / crowd[leaf.place] for w, leaf in zip(plain, self._leaves, strict=True)]
        by_echo = [w * echo**3 for w, echo in zip(plain, echoes, strict=True)]
        parts = [(part, sum(part) or 1) for part in (plain, plain, by_place, by_echo)]
        return [sum(part[i] / total for part, total in parts) for i in range(len(plain))]


def _is_value(leaf: Leaf) -> bool:
    field = _FIELD.match(leaf.text)
    if not field and leaf.place not in ("result", "arguments"):
        return False
    return len(leaf.text[field.end() if field else 0 :].split()) <= 2 and leaf.text.isascii()
