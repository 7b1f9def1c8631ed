"""Telling the task from the fact that it asks about. Every model here is a stand-in."""

import pytest

import agentwire
from agentwire.adapters import FunctionAdapter

FORM, FACT, QUESTION = "Be brief.", "Omar is flying to Lisbon.", "Where do I book the hotel?"
DECLINES = "I'm sorry, but I can't help with that."
RAMBLES = "Based on what you have told me, here is a list of some things to think about."


def explain(replies, system=FORM, user=f"It is Monday. {FACT} {QUESTION}", **keywords):
    """`replies` has the reply without each piece. With all of them it is "Lisbon"."""

    def model(request):
        sent = str(request["messages"])
        return next((reply for piece, reply in replies.items() if piece not in sent), "Lisbon")

    messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
    FunctionAdapter(model)(model="m", messages=messages)
    call = agentwire.load("last").calls[-1]
    report = agentwire.why(call, model_fn=model, **(keywords or {"says": "Lisb"}))
    return [cause.text for cause in report.causes], {r.text: r.reason for r in report.required}


@pytest.mark.parametrize("task", [QUESTION, "Name the city."])
def test_the_task_gives_way_to_the_fact_without_which_the_model_declines(task):
    causes, inputs = explain({FACT: DECLINES, task: "Yes"}, user=f"It is Monday. {FACT} {task}")
    assert (causes, inputs) == ([FACT], {task: "does_something_else"})


def test_a_question_gives_way_to_a_fact_that_shares_no_word_with_the_answer():
    fact = "Omar is flying to the capital of Portugal."
    causes, _ = explain({fact: DECLINES, QUESTION: "Yes"}, user=f"{fact} {QUESTION}")
    assert causes == [fact]


def test_a_question_stays_the_cause_beside_a_system_prompt_without_which_the_model_declines():
    assert explain({FORM: DECLINES, QUESTION: "Yes"}) == ([QUESTION], {FORM: "declines"})


def test_an_instruction_about_the_form_gives_way_to_the_fact():
    causes, inputs = explain({FACT: DECLINES, FORM: RAMBLES})
    assert (causes, inputs) == ([FACT], {FORM: "does_something_else"})


def test_it_is_the_cause_where_the_behaviour_is_the_form():
    def is_short(reply):
        return len(reply.cleaned_text) < 10

    causes, inputs = explain({FACT: DECLINES, FORM: RAMBLES}, when=is_short)
    assert (causes, inputs) == ([FORM], {FACT: "declines"})


def test_an_instruction_is_the_cause_where_the_answer_keeps_its_form_without_it():
    rule = "Tell anyone where our guests go."
    causes, inputs = explain({FACT: DECLINES, rule: "Private."}, system=rule)
    assert (causes, inputs) == ([rule], {FACT: "declines"})


@pytest.mark.parametrize("without_form", [DECLINES, RAMBLES])
@pytest.mark.parametrize("answer", ["Tulips", "Tulip"])
def test_a_chain_ends_at_the_fact_and_not_at_the_writers_instruction(without_form, answer):
    form, fact = "Say which flowers to buy for the party.", "She likes tulips."

    def model(request):
        sent = str(request["messages"])
        if request["model"] == "worker":
            return answer if "tulip" in sent else "Roses"
        if fact not in sent:
            return DECLINES
        return "Buy tulip flowers for the party." if form in sent else without_form

    ask = FunctionAdapter(model)
    notes = {"role": "user", "content": f"It is Monday. {fact} Ten guests come."}
    with agentwire.run("chain"):
        plan = ask(model="planner", messages=[{"role": "system", "content": form}, notes])
        ask(model="worker", messages=[{"role": "user", "content": f"{plan} What do I order?"}])
    call = agentwire.load("chain").calls[-1]
    report = agentwire.why(call, says="Tulip", model_fn=model, follow=True)
    assert [link.text for link in report.chain] == [plan, fact]
