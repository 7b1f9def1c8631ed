"""Reading the odds of a behaviour from the logprobs of one reply."""

import math

import pytest

from agentwire.experiments.why.attribution.model import Observation
from agentwire.experiments.why.attribution.replies import ANY_CALL, telling_words
from agentwire.experiments.why.odds import read_odds


def token(chances):
    """A token of a reply. The first of `chances` is the one that was written."""
    listed = [{"token": text, "logprob": math.log(chance)} for text, chance in chances.items()]
    return {**listed[0], "top_logprobs": listed}


def chances(tokens, behaviour, usual):
    odds = read_odds(list(map(token, tokens)), frozenset({behaviour}), frozenset({usual}))
    return odds and pytest.approx((math.exp(odds.behaviour), math.exp(odds.usual)))


def test_the_words_may_stand_anywhere_and_be_spelt_in_several_ways():
    choice = {" Oslo": 0.7, " Le": 0.15, " leeds": 0.05, " L": 0.04}
    assert chances([choice], "leeds", "oslo") == (0.2, 0.7)
    assert chances([{"Ship": 0.9}, {" to": 1}, choice, {".": 1}], "leeds", "oslo") == (0.2, 0.7)


def test_a_written_word_has_the_chance_of_all_its_tokens():
    assert chances([{"Lee": 0.5, "Oslo": 0.4}, {"ds": 1}], "leeds", "oslo") == (0.5, 0.4)
    assert chances([{"Os": 0.8, "Leeds": 0.2}, {"lo": 0.5}], "leeds", "oslo") == (0.2, 0.4)


def test_a_written_word_is_not_taken_for_the_start_of_another():
    reply = [{"Ship": 1}, {" to": 1}, {" Oslo": 0.6, " Tokyo": 0.4}]
    assert chances(reply, "tokyo", "oslo") == (0.4, 0.6)


def test_a_script_without_spaces_goes_by_character():
    assert chances([{"去": 1}, {"北": 0.7, "南": 0.3}, {"京": 1}], "南", "北") == (0.3, 0.7)


def test_two_numbers_are_told_apart_at_the_digit_that_differs():
    digits = [{" 1": 1}, {"2": 1}, {"0": 0.8, "5": 0.2}]
    assert chances(digits, "125", "120") == (0.2, 0.8)
    assert chances([{" 1": 1}, {"2": 0.8, "3": 0.2}, {"0": 1}], "130", "120") == (0.2, 0.8)
    assert chances([{" 1": 1}, {"2": 1}, {".": 0.8, "0": 0.2}], "120", "12") == (0.2, 1)


def test_a_word_that_is_not_listed_is_as_unlikely_as_the_last_that_is():
    assert chances([{"Oslo": 0.9, "Rome": 0.001}], "leeds", "oslo") == (0.001, 0.9)


def test_there_are_no_odds_without_the_usual_word_or_without_alternatives():
    assert chances([{"Oslo": 0.9}], "leeds", "oslo") is None
    assert chances([{"Sorry": 0.9, "Leeds": 0.1}], "leeds", "oslo") is None
    assert chances([], "leeds", "oslo") is None
    broken = [{"token": "Oslo", "logprob": value, "top_logprobs": []} for value in (None, -9999)]
    assert read_odds(broken, frozenset({"leeds"}), frozenset({"oslo"})) is None


def test_only_markup_that_opens_the_reply_is_a_call():
    reply = [{"Done": 0.8, "<tool_call>": 0.2}, {"<|end|>": 1}]
    assert chances(reply, ANY_CALL, "done") == (0.2, 0.8)


def test_the_telling_words_are_those_that_one_side_lacks():
    wrong = Observation(True, calls=('ship{"city": "Leeds", "note": "soon"}',))
    right = Observation(False, calls=('ship{"city": "Oslo"}',))
    assert telling_words([wrong, right], frozenset({"leeds"})) == ({"leeds"}, {"oslo"})
    assert telling_words([wrong, right], frozenset())[0] == {"leeds", "note", "soon"}
    unsure = Observation(False, "Is it Leeds?")
    assert telling_words([wrong, right, right, unsure], frozenset({"leeds"}))[0] == {"leeds"}
    text = Observation(False, "Done.")
    assert telling_words([wrong, text], frozenset({"ship"})) == ({"ship", ANY_CALL}, {"done"})
