"""Reading what the model does without a leaf: the task in another way, or no task at all.

This is a judgement from a few replies. It chooses among leaves that the behaviour needs, and is
outside the guarantee.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from agentwire.experiments.why.attribution.model import Leaf, Observation, Stall, misses
from agentwire.experiments.why.attribution.priors import is_question, words

ANY_CALL = "<call>"  # among the words of a reply, it stands for calling a tool at all
_STATEMENT = re.compile(r"[.!:]\s+|[。！]")
# English only. In another language a refusal passes for an answer, unless it is a bare question.
_DECLINES = re.compile(
    r"\bi(?:['’]m| am)(?: \w+)? (?:unable|not able)\b|\bi (?:can['’]?t|cannot|can not)\b"
    r"|\bi (?:don['’]t|do not) have\b|\bi(?:['’]ll| will| would)? need (?:more|some|to know)\b"
    r"|^i(?:['’]m| am) an? (?:[\w-]+ ){0,3}language model\b"
    r"|^(?:please|(?:could|can) you(?: please)?) (?:provide|specify|clarify|tell me|share)\b",
    re.IGNORECASE,
)


def stall_of(sample: Observation, leaves: Sequence[Leaf]) -> Stall | None:
    """How a reply shows that the model could not do the task without these leaves."""
    if sample.hit or sample.wanted:
        return None
    if any(leaf.fetched_by in sample.calls for leaf in leaves):
        return "repeats_call"
    if not sample.calls:
        text = sample.text.strip()
        if is_question(text) and not _STATEMENT.search(text):
            return "asks_for_task"
        if not text or any(map(_DECLINES.search, _STATEMENT.split(text)[:2])):
            return "declines"
    return None if sample.wanted is None else "not_instead"


def usual_stall(
    samples: Sequence[Observation], leaves: Sequence[Leaf], unedited: Sequence[Observation] = ()
) -> Stall | None:
    """The commonest stall, if at least half of the replies without the behaviour stall.

    The bar rises with the share of the `unedited` request's replies that stall anyway.
    """
    others = misses(samples)
    stalls = Counter(stall for sample in others if (stall := stall_of(sample, leaves)))
    anyway = fmean(bool(stall_of(sample, leaves)) for sample in unedited) if unedited else 0
    enough = stalls and 2 * stalls.total() >= (1 + anyway) * len(others)
    return stalls.most_common(1)[0][0] if enough else None


def rise(
    samples: Sequence[Observation], hits: Sequence[Observation], leaves: Sequence[Leaf]
) -> float:
    """How far the replies do the task otherwise. The nearer to the behaviour, the more they count.

    The same call with another value counts most, then another call, then text in place of a call.
    """

    def worth(sample: Observation) -> float:
        if sample.hit or stall_of(sample, leaves):
            return 0.0
        kindred = [hit for hit in hits if bool(hit.calls) == bool(sample.calls)]
        return 2 + 2 * max(_overlap(sample, hit) for hit in kindred) if kindred else 1.0

    return fmean(map(worth, samples)) if samples else 0.0


def differ_in_length(samples: Sequence[Observation], hits: Sequence[Observation]) -> bool:
    """Whether the replies without the behaviour are over twice as long, or under half as long."""
    ours, theirs = ([len(_said(one)) for one in side] for side in (misses(samples), hits))
    if not (ours and theirs):
        return False
    shorter, longer = sorted(map(fmean, (ours, theirs)))
    return longer > 2 * shorter


def same_alternative(
    ours: Sequence[Observation], theirs: Sequence[Observation], hits: Sequence[Observation] = ()
) -> bool:
    """Whether nearly all of our replies without the behaviour are like one of theirs.

    Two calls of one tool share most words whatever went wrong in each. Given replies with the
    behaviour, the two must therefore share a word that those lack, or both add none.
    """
    usual = frozenset[str]().union(*map(_words, hits))

    def is_alike(one: Observation, other: Observation) -> bool:
        if one.wanted or other.wanted:
            return one.wanted == other.wanted
        similar = bool(one.calls) == bool(other.calls) and _overlap(one, other) > 1 / 2
        return similar and _overlap(one, other, ignoring=usual) > 0

    others, own = misses(theirs), misses(ours)
    alike = sum(any(is_alike(one, other) for other in others) for one in own)
    return alike > 0.8 * len(own)


def telling_words(
    samples: Sequence[Observation], decided: frozenset[str]
) -> tuple[frozenset[str], frozenset[str]]:
    """The words that mark the behaviour, and those that only replies without it have.

    The first are cut down to the words of the decision, if they hold any.
    """
    hits = [sample for sample in samples if sample.hit]
    in_hits, in_misses = _shares(hits), _shares(misses(samples))
    behaviour = {word for word, share in in_hits.items() if share > 2 * in_misses.get(word, 0)}
    behaviour = behaviour & {*decided, ANY_CALL} or behaviour
    return frozenset(behaviour), frozenset(in_misses.keys() - in_hits.keys())


def _shares(samples: Sequence[Observation]) -> dict[str, float]:
    """The share of the replies that has each word."""
    counts = Counter(word for sample in samples for word in _words(sample))
    counts.update(ANY_CALL for sample in samples if sample.calls)
    return {word: count / len(samples) for word, count in counts.items()}


def _overlap(one: Observation, other: Observation, ignoring: frozenset[str] = frozenset()) -> float:
    ours, theirs = _words(one) - ignoring, _words(other) - ignoring
    return len(ours & theirs) / len(ours | theirs) if ours or theirs else 1.0


def _words(sample: Observation) -> frozenset[str]:
    return words(_said(sample))


def _said(sample: Observation) -> str:
    return " ".join(sample.calls) or sample.text
