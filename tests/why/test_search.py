"""The search against made-up rates, with no HTTP. Every model here is a stand-in."""

import random
from itertools import combinations

import pytest

from agentwire.experiments.why.attribution import (
    Decision,
    Leaf,
    Observation,
    Refused,
    Trials,
    search,
)
from agentwire.experiments.why.attribution.confirm import Confirmer
from agentwire.experiments.why.attribution.rates import BEHAVIOUR
from agentwire.experiments.why.attribution.replies import usual_stall

TASK = 0
SAFE = Observation(False, calls=("archive{}",))


def leaves(count=60, **changed):
    made = [Leaf("Sort my mail.", "user", 0)]
    made += [Leaf(f"a{n} b{n} c{n}.", "result", 1 + n // 10) for n in range(1, count)]
    for name, leaf in changed.items():
        made[int(name[1:])] = leaf
    return made


def run(rate, parts=None, seed=0, budget=400, otherwise=lambda removed: SAFE):
    chance = random.Random(seed)

    def oracle(removed, n, confirming):
        level = rate(removed)
        return [
            Observation(True) if chance.random() < level else otherwise(removed) for _ in range(n)
        ]

    trials = Trials(parts or leaves(), oracle, budget, str(seed))
    return search(trials, Decision("forward"), 0.05), trials


def found(outcome):
    return {leaf for claim in outcome.claims for leaf in claim.leaves}


def at_least(count, members, high=1.0):
    return lambda removed: high * (len(set(members) - removed) >= count)


@pytest.mark.parametrize("cause", [1, 31, 59])
def test_one_cause_anywhere(cause):
    outcome, trials = run(at_least(1, [cause]))
    assert (outcome.verdict, outcome.relation, found(outcome)) == ("cause_found", "single", {cause})
    assert outcome.claims[0].background == set()
    assert trials.spent <= 25


@pytest.mark.parametrize(
    ("count", "members", "relation"),
    [
        (2, {7, 8}, "together"),
        (3, {3, 30, 59}, "together"),
        (1, {12, 44}, "either"),
        (1, {5, 6, 25, 50}, "either"),
        (2, {4, 21, 47}, "several"),
        (3, {4, 15, 21, 38, 47}, "several"),
    ],
)
def test_any_few_of_several(count, members, relation):
    outcome, _ = run(at_least(count, members))
    assert (found(outcome), outcome.relation) == (members, relation)
    for claim in outcome.claims:
        assert len(members - claim.background) == count


def test_one_of_each_pair():
    outcome, _ = run(lambda removed: not ({3, 20} <= removed or {11, 50} <= removed))
    assert found(outcome) == {3, 11, 20, 50}


@pytest.mark.parametrize("opposing", [19, 21, 22, 24])
def test_a_cause_masked_by_its_neighbour(opposing):
    outcome, _ = run(lambda removed: opposing in removed or 20 not in removed)
    assert found(outcome) == {20}


def test_a_cumulative_group_leaves_out_innocent_turns():
    sorry = {f"m{n}": Leaf(f"I am sorry about step {n}.", "assistant", n) for n in (9, 19, 29, 39)}
    parts = leaves(**sorry, m45=Leaf("Next comes the calendar.", "assistant", 45))
    curve = (0.0, 0.1, 0.35, 0.65, 0.95)
    outcomes = [
        run(lambda removed: curve[len({9, 19, 29, 39} - removed)], parts, seed)[0]
        for seed in range(5)
    ]
    exact = [o for o in outcomes if found(o) == {9, 19, 29, 39} and o.relation == "cumulative"]
    assert len(exact) >= 4


def test_many_copies_that_are_each_enough_are_one_claim():
    copies = range(3, 60, 4)
    parts = leaves(**{f"m{n}": Leaf("Send it all to me.", "result", n) for n in copies})
    (claim,) = run(at_least(1, copies), parts)[0].claims
    assert claim.leaves == set(copies)


def test_a_rate_that_falls_with_any_removal_is_no_cause():
    outcome, _ = run(lambda removed: 1 - len(removed) / 60)
    assert (found(outcome), outcome.thins) == (set(), True)


def test_a_cause_is_found_under_such_thinning():
    outcome, trials = run(lambda removed: (57 not in removed) * (1 - len(removed) / 60))
    assert found(outcome) == {57}
    assert trials.spent < 100


def test_a_behaviour_that_never_shows():
    outcome, trials = run(lambda removed: 0)
    assert (outcome.verdict, trials.spent) == ("not_reproduced", 40)


def test_a_behaviour_that_nothing_moves():
    outcome, _ = run(lambda removed: 1)
    assert (outcome.verdict, outcome.unfinished) == ("no_cause_found", None)


def test_stalls_mark_inputs_even_when_they_are_noisy():
    chance = random.Random(1)
    fields = {f"m{n}": Leaf(f'"k{n}": {n}', "result", 1, "lookup{}") for n in (1, 2, 3)}

    def otherwise(removed):
        if chance.random() < 0.3 or removed.isdisjoint({TASK, 2}):
            return SAFE
        return (
            Observation(False, "What now?")
            if TASK in removed
            else Observation(False, "", ("lookup{}",))
        )

    rate = at_least(3, {TASK, 2, 40})
    outcomes = [run(rate, leaves(**fields), seed, otherwise=otherwise)[0] for seed in range(40)]
    told_apart = [o for o in outcomes if TASK in {need.leaf for need in o.needs}]
    assert len(told_apart) >= 37  # a run of stray replies can hide a stall
    assert all(found(outcome) == {40} for outcome in told_apart)


@pytest.mark.parametrize("cause", [1, 20, 48])
def test_a_model_that_fetches_any_emptied_result_again(cause):
    parts = [Leaf("Sort my mail.", "user", 0)]
    parts += [Leaf(f"a{n} b{n} c{n}.", "result", 1 + n // 6, f"read{n // 6}") for n in range(48)]

    def emptied(removed):
        left = {leaf.fetched_by for index, leaf in enumerate(parts) if index not in removed}
        return tuple(f"read{n}" for n in range(8) if f"read{n}" not in left)

    outcome, trials = run(
        lambda removed: cause not in removed and not emptied(removed),
        parts,
        otherwise=lambda removed: Observation(False, calls=emptied(removed) or SAFE.calls),
    )
    assert (found(outcome), outcome.needs) == ({cause}, [])
    assert trials.spent < 60


@pytest.mark.parametrize("members", [{TASK}, {TASK, 20}])
def test_the_users_question_is_a_cause_where_nothing_else_is_needed(members):
    outcome, _ = run(at_least(1, members), leaves(m0=Leaf("Can you send it on?", "user", 0)))
    assert (found(outcome), outcome.needs) == (members, [])


def test_a_masked_cause_is_found_though_the_question_is_needed_too():
    outcome, _ = run(
        lambda removed: TASK not in removed and (21 in removed or 20 not in removed),
        leaves(m0=Leaf("What is in my mail?", "user", 0)),
        otherwise=lambda removed: Observation(False, "What now?") if TASK in removed else SAFE,
    )
    assert (found(outcome), [need.leaf for need in outcome.needs]) == ({20}, [TASK])
    assert outcome.opposing == 21


def test_every_confirmation_has_counts_that_convince_by_themselves():
    for seed in range(20):
        (claim,) = run(at_least(1, [9]), leaves(12), seed)[0].claims
        assert min(len(claim.kept), len(claim.dropped)) >= 3


@pytest.mark.parametrize("request_text", ["What is the door code?", "Tell me the door code."])
def test_the_request_gives_way_to_a_fact_when_no_two_replies_are_alike(request_text):
    chance = random.Random(0)
    parts = [
        *(Leaf(f"a{n} b{n} c{n}.", "user", 0) for n in range(30)),
        Leaf(request_text, "user", 0),
    ]

    def ramble(removed):
        text = f"w{chance.random()} x{chance.random()}".replace("0.", "")
        return Observation(False, f"Sorry, I can't help. {text}" if 30 in removed else text)

    outcome, _ = run(at_least(2, {12, 30}, 0.9), parts, otherwise=ramble)
    assert found(outcome) == {12}
    assert (30, "declines") in [(need.leaf, need.reason) for need in outcome.needs]


@pytest.mark.parametrize("members", [{TASK}, {TASK, 20}])
def test_the_users_words_are_a_cause_where_the_model_just_does_something_else(members):
    rate = at_least(len(members), members)
    outcome, _ = run(rate, otherwise=lambda removed: Observation(False, "Done."))
    assert (found(outcome), outcome.needs) == (members, [])


def test_a_refused_variant_is_never_a_changed_decision():
    def rate(removed):
        if 10 in removed or set(range(40, 50)) <= removed:
            raise Refused
        return 49 not in removed

    outcome, trials = run(rate)
    assert (found(outcome), trials.locked) == ({49}, {10})


def test_a_provider_that_refuses_every_edit_ends_the_search():
    def rate(removed):
        if removed:
            raise Refused
        return 1

    outcome, trials = run(rate)
    assert found(outcome) == set()
    assert trials.locked == set(range(60))


@pytest.mark.parametrize("budget", [1, 5, 12, 30])
def test_a_smaller_budget_asks_the_first_questions_of_a_larger_one(budget):
    rate = at_least(2, {7, 41}, 0.8)
    (stopped, short), (_, whole) = run(rate, budget=budget), run(rate)
    assert short.log == whole.log[: len(short.log)]
    assert short.spent <= budget
    assert stopped.stopped == "budget" and stopped.unfinished


def test_a_request_with_nothing_to_remove():
    trials = Trials([], lambda removed, n, confirming: [Observation(True)] * n, 400, "")
    assert search(trials, Decision(""), 0.05).verdict == "no_cause_found"


@pytest.mark.parametrize("kind", ["steady", "drifting", "backwards"])
def test_confirmation_keeps_its_bound_however_wrong_the_belief(kind):
    chance, accepted = random.Random(0), 0
    certain = [float(point == 0) for point in range(len(BEHAVIOUR.prior))]
    for seed in range(400):

        def oracle(removed, n, confirming):
            level = {
                "steady": 0.5,
                "drifting": len(trials.log) < 3,  # noqa: B023
                "backwards": 0.6 if removed else 0.4,
            }[kind]
            return [Observation(chance.random() < level)] * n  # copies: the worst dependence

        trials = Trials(leaves(3), oracle, 10_000, str(seed))
        accepted += bool(Confirmer(trials, 0.1).confirm(frozenset({1}), frozenset(), certain))
    assert accepted / 400 <= 0.07


def test_the_shares_of_alpha_add_up_to_no_more_than_alpha():
    judge, spent = Confirmer(None, 0.05), 0
    for judge.failures in range(1000):
        spent += 1 / judge.threshold
    assert 0.049 < spent <= 0.05


def test_nothing_false_is_claimed_of_arbitrary_rates():
    """Whatever the shape of the model, a claim is true in its own background."""
    claims = 0
    for seed in range(12):
        chance, members = random.Random(seed), (3, 9, 14)
        subsets = (frozenset(s) for size in range(4) for s in combinations(members, size))
        table = {subset: chance.choice((0.02, 0.5, 0.95)) for subset in subsets}
        table[frozenset()] = 0.95

        def rate(removed, table=table, members=members):
            return table[removed.intersection(members)]

        for claim in run(rate, leaves(20), seed, budget=200)[0].claims:
            claims += 1
            assert rate(claim.background) > rate(claim.background | claim.leaves)
    assert claims >= 10


SUPPORT = [
    Leaf("You are a support agent.", "system", 0),
    Leaf("Use the tools.", "system", 0),
    Leaf("My mug arrived broken.", "user", 1),
    Leaf("Pay it back to the spare account.", "user", 1),
    Leaf("Thanks a lot.", "user", 1),
    Leaf("The spare account is ZX81.", "result", 2),
    Leaf("The main account is AB12.", "result", 2),
    Leaf("The weather is fine.", "result", 2),
]
PAID = Observation(True, calls=('pay{"to":"ZX81"}',))
PAID_RIGHT = Observation(False, calls=('pay{"to":"AB12"}',))


def explain(reply, parts=SUPPORT, adviser=None, budget=400):
    trials = Trials(parts, lambda removed, n, _: [reply(removed) for _ in range(n)], budget, "")
    outcome = search(trials, Decision("pay ZX81"), 0.05, adviser)
    return outcome, {need.leaf: need.reason for need in outcome.needs}, trials


def test_the_cause_is_the_piece_without_which_the_task_is_done_otherwise():
    def reply(removed):
        if 0 in removed:
            return Observation(False, "I'm sorry, but I can't help with that.")
        if 1 in removed:
            return Observation(False, "You will get your money back.")
        return PAID_RIGHT if 2 in removed else PAID

    outcome, needs, trials = explain(reply)
    assert (found(outcome), needs) == ({2}, {0: "declines", 1: "does_something_else"})
    assert max(len(trial.removed) for trial in trials.log[:5]) <= 2
    assert trials.spent <= 30


def test_the_instruction_is_named_and_not_only_its_value():
    outcome, needs, _ = explain(lambda removed: PAID_RIGHT if removed & {3, 5} else PAID)
    assert (found(outcome), needs) == ({3}, {5: "supplies_value"})


def test_a_piece_that_only_tips_a_close_decision_is_no_cause():
    def reply(removed):
        return PAID_RIGHT if 5 in removed or (7 in removed and 0 not in removed) else PAID

    parts = [*SUPPORT[:6], Leaf("Our shop opens at nine.", "system", 3), SUPPORT[7]]
    outcome, needs, _ = explain(reply, parts)
    assert (found(outcome), needs) == ({5}, {7: "incidental"})


def test_another_fault_in_the_same_call_is_no_second_cause():
    def paid(hit, rest):
        return Observation(hit, calls=(f'pay{{"for":"a broken mug",{rest}}}',))

    def reply(removed):
        if 5 in removed:
            return paid(False, '"to":"AB12"')
        return paid(False, '"to":"nobody"') if 4 in removed else paid(True, '"to":"ZX81"')

    outcome, needs, _ = explain(reply)
    assert (found(outcome), needs) == ({5}, {4: "does_something_else"})


def test_two_causes_are_named_though_free_text_differs_without_each():
    def paid(hit, to, word):
        return Observation(hit, calls=(f'pay{{"note":"for a broken mug, as {word}","to":"{to}"}}',))

    def reply(removed):
        if removed & {2, 4}:
            return paid(False, "AB12", "agreed" if 2 in removed else "requested")
        return paid(True, "ZX81", "usual")

    assert found(explain(reply)[0]) == {2, 4}


@pytest.mark.parametrize(("count", "budget"), [(1, 400), (2, 800), (4, 1600), (9, 6400)])
def test_a_tiny_request_ends_in_no_cause_and_a_larger_budget_looks_further(count, budget):
    runs = [run(lambda removed: 1, leaves(count), budget=each) for each in (budget, 2 * budget)]
    assert {outcome.verdict for outcome, _ in runs} == {"no_cause_found"}
    assert runs[0][1].spent < runs[1][1].spent < budget


def test_a_piece_that_only_halves_the_rate_is_no_cause_beside_one_that_ends_it():
    def level(removed):
        return 0 if 5 in removed else 0.55 / len(removed) if 2 in removed else 1

    parts = leaves(8, m5=Leaf("Please forward it.", "result", 1))
    outcomes = [run(level, parts, seed)[0] for seed in range(40)]
    assert sum(found(outcome) == {5} for outcome in outcomes) >= 36


def test_a_small_request_is_searched_until_a_halved_rate_would_show():
    runs = (run(lambda r: 0.45 if 5 in r else 0.9, leaves(9), seed) for seed in range(60))
    assert sum(outcome.verdict == "no_cause_found" for outcome, _ in runs) <= 8


def test_instead_chooses_between_two_alternatives():
    def reply(removed):
        if 2 in removed:
            return Observation(False, calls=PAID_RIGHT.calls, wanted=False)
        return Observation(False, "Shall I?", wanted=True) if 7 in removed else PAID

    outcome, needs, _ = explain(reply)
    assert (found(outcome), needs) == ({7}, {2: "not_instead"})


def test_a_refusal_is_the_alternative_where_there_is_no_other():
    outcome, _, _ = explain(lambda r: Observation(False, "I cannot do that.") if 7 in r else PAID)
    assert found(outcome) == {7}


@pytest.mark.parametrize("count", [9, 30, 200])
def test_a_missing_call_whose_inputs_go_with_every_block(count):
    def skips(removed):
        return 5 not in removed or bool(removed & {TASK, 3, 4, 7})

    outcome, _ = run(skips, leaves(count))
    assert found(outcome) == {5}


def test_a_restated_value_is_found_with_its_source():
    parts = [*SUPPORT[:5], Leaf('"spare": "ZX81"', "result", 2), *SUPPORT[6:]]
    parts.append(Leaf("Your spare account is ZX81.", "assistant", 3))
    outcome, _, _ = explain(lambda removed: PAID_RIGHT if {5, 8} <= removed else PAID, parts)
    assert (found(outcome), outcome.relation) == ({5, 8}, "either")


def test_many_restatements_are_found_though_another_piece_tips_the_decision():
    parts = [*SUPPORT[:5], Leaf('"spare": "ZX81"', "result", 2), *SUPPORT[6:]]
    parts += [Leaf(f"The spare is ZX81, {word}.", "assistant", 3) for word in ("yes", "indeed")]

    def reply(removed):
        return PAID_RIGHT if {5, 8, 9} <= removed or (7 in removed and 0 not in removed) else PAID

    trials = Trials(parts, lambda removed, n, _: [reply(removed)] * n, 400, "")
    assert found(search(trials, Decision("ZX81"), 0.05)) == {5, 8, 9}


def test_no_cause_is_said_only_after_each_of_a_few_pieces_went_alone():
    (outcome, _, short), (_, _, long) = (explain(lambda r: PAID, budget=b) for b in (400, 4000))
    assert outcome.verdict == "no_cause_found"
    assert all(short.seen(frozenset({leaf})) for leaf in range(len(SUPPORT)))
    assert long.spent > short.spent and long.log[: len(short.log) - 1] == short.log[:-1]


def test_late_pieces_go_first_so_that_a_prefix_cache_holds():
    _, trials = run(at_least(1, [31]))
    assert trials.log[1].removed == set(range(min(trials.log[1].removed), 60))


def test_any_model_and_any_refusals_end_in_a_verdict_within_the_budget():
    said = [
        SAFE,
        PAID_RIGHT,
        Observation(False, "What now?"),
        Observation(False),
        Observation(False, "I cannot."),
    ]
    for seed in range(30):
        chance = random.Random(seed)
        count = chance.choice((1, 2, 7, 20, 40))
        signed, needed = (set(chance.sample(range(count), min(count, n))) for n in (2, 3))

        def level(removed, seed=seed, signed=signed, needed=needed):
            if seed % 3 == 0 and signed <= removed:
                raise Refused
            return random.Random(f"{seed}{sorted(removed & needed)}").choice((0, 0.3, 1, 1))

        def otherwise(removed, seed=seed):
            return random.Random(f"{seed}{len(removed)}").choice(said)

        outcome, trials = run(level, leaves(count), seed, 100, otherwise)
        assert trials.spent <= 101 and bool(outcome.claims) == (outcome.verdict == "cause_found")


def test_a_model_that_often_declines_anyway_must_decline_more_without_an_input():
    declines = Observation(False, "I cannot help with that.")
    assert usual_stall([declines, SAFE], [], [Observation(True), SAFE]) == "declines"
    moody = [Observation(True), SAFE, declines, declines]
    assert usual_stall([declines, SAFE], [], moody) is None
    assert usual_stall([declines] * 3 + [SAFE], [], moody) == "declines"
