"""`why(follow=True)`, on scripted stand-ins for a chain of agents."""

import json
import re
import shlex

import anthropic
import pytest

import agentwire
from agentwire.adapters import FunctionAdapter
from agentwire.experiments.results import Interrupted
from agentwire.experiments.sampling.sampler import Sampler
from agentwire.experiments.saved import load_experiments
from tests.support.replies import chat, for_request

ORIGIN = "The depot by the river has flooded."
NOTES = f"The van is blue. {ORIGIN} Lunch is at noon. Prices went up."
# What each agent writes when it reads a text, and what it writes otherwise.
PARAPHRASES = {
    "flooded": ("Water has ruined our southern store.", "All of our stores are in order."),
    "ruined": ("Use the Leeds warehouse from now on.", "Use the usual warehouse as before."),
    "Leeds": ("Shipping from Leeds.", "Shipping from Derby."),
}


class Agents:
    def __init__(self, script=PARAPHRASES):
        self.script, self.asked = script, []

    def __call__(self, request):
        self.asked.append(request)
        cue = request["model"]
        return self.script[cue][cue not in json.dumps(request["messages"])]

    def step(self, cue, text, name=None):
        messages = [{"role": "user", "content": f"Notes: {text}\nIt is a Monday. Do your job."}]

        def answer(request):
            return self(request)

        answer.__name__ = name or "answer"
        return FunctionAdapter(answer)(model=cue, messages=messages)

    def record(self):
        text = NOTES
        with agentwire.run("chain"):
            for cue in self.script:
                text = self.step(cue, text)
        self.asked.clear()
        return agentwire.load("chain").calls[-1]


def why(agents, call, **keywords):
    return agentwire.why(call, says="Leeds", model_fn=agents, **keywords)


def test_the_writer_is_named_without_asking_it():
    agents = Agents()
    report = why(agents, agents.record())
    assert (report.causes[0].written_by.call, report.chain) == (2, [])
    assert "in dispatch 2. To ask why it wrote that, add --follow" in str(report)
    assert {request["model"] for request in agents.asked} == {"Leeds"}


def test_a_value_and_then_a_paraphrase_are_followed_to_the_origin():
    agents = Agents()
    report = why(agents, agents.record(), follow=True)
    assert [link.call for link in report.chain] == [3, 2, 1]
    assert (report.chain[-1].text, report.unfollowed) == (ORIGIN, None)
    assert report.requests == len(agents.asked)
    (saved,) = load_experiments()
    assert saved["chain"][-1]["text"] == ORIGIN
    assert f'  ORIGIN  "{ORIGIN}"' in saved["report"]


def test_two_paraphrases_are_followed_across_runs():
    script = PARAPHRASES | {"ruined": ("Use the northern warehouse.", "Use the usual warehouse.")}
    agents, text = Agents(script | {"northern": script["Leeds"]}), NOTES
    for cue in ("flooded", "ruined", "northern"):
        with agentwire.run(cue):
            text = agents.step(cue, text)
    report = why(agents, agentwire.load("northern").calls[0], follow=True)
    names = [agentwire.load(link.run).name for link in report.chain]
    assert (names, report.chain[-1].text) == (["northern", "ruined", "flooded"], ORIGIN)


def test_a_task_that_was_handed_over_in_a_call_is_followed():
    delegating = tuple(chat(calls=[("c", "delegate", {"task": t})]) for t in PARAPHRASES["ruined"])
    agents = Agents(PARAPHRASES | {"flooded": delegating})
    with agentwire.run("chain"):
        agents.step("flooded", NOTES)
        agents.step("Leeds", PARAPHRASES["ruined"][0])
    report = why(agents, agentwire.load("chain").calls[-1], follow=True)
    assert report.chain[-1].text == ORIGIN
    assert report.chain[-1].instead.startswith("calls delegate")


def test_a_cause_that_no_model_wrote_is_its_own_origin():
    agents = Agents()
    with agentwire.run("chain"):
        agents.step("flooded", NOTES)
        agents.step("Leeds", "All is well. The customer lives in Leeds.")
    report = why(agents, agentwire.load("chain").calls[-1], follow=True)
    assert (len(report.chain), report.unfollowed, report.causes[0].written_by) == (1, None, None)


def test_a_text_that_the_model_made_up_has_no_origin():
    agents = Agents(PARAPHRASES | {"ruined": PARAPHRASES["ruined"][:1] * 2})
    report = why(agents, agents.record(), follow=True)
    assert len(report.chain) == 1
    assert "dispatch 2 wrote the last text" in report.unfollowed
    assert "ORIGIN" not in str(report)


@pytest.mark.parametrize("budget", [20, 35, 50])
def test_one_budget_bounds_all_links(budget):
    agents = Agents()
    report = why(agents, agents.record(), follow=True, budget=budget)
    assert len(agents.asked) == report.samples <= budget
    assert report.stopped == "budget"
    assert "ORIGIN" not in str(report)


def test_the_links_share_alpha(monkeypatch):
    from agentwire.experiments.why import experiment

    shares, whole = [], experiment.attribution.search

    def noting(trials, decision, alpha, *rest, **keywords):
        shares.append(alpha)
        return whole(trials, decision, alpha, *rest, **keywords)

    monkeypatch.setattr(experiment.attribution, "search", noting)
    agents = Agents()
    report = agentwire.why(agents.record(), says="Leeds", model_fn=agents, follow=True, alpha=0.08)
    assert (shares, report.alpha) == ([0.04, 0.02, 0.01], 0.08)


def test_a_function_is_not_used_for_a_dispatch_that_went_elsewhere():
    agents = Agents()
    with agentwire.run("chain"):
        agents.step("Leeds", agents.step("ruined", "It is ruined.", name="other"))
    agents.asked.clear()
    report = why(agents, agentwire.load("chain").calls[-1], follow=True)
    assert "another endpoint (function:other)" in report.unfollowed
    assert {request["model"] for request in agents.asked} == {"Leeds"}


@pytest.mark.parametrize("during", ["flooded", "ruined"])  # the search there, or sending a reply on
def test_an_interruption_keeps_the_links_so_far(during):
    agents = Agents()

    def impatient(request):
        if request["model"] == during and any(
            r["model"] == "flooded" for r in [*agents.asked, request]
        ):
            raise KeyboardInterrupt
        return agents(request)

    with pytest.raises(Interrupted):
        why(impatient, agents.record(), follow=True)
    (saved,) = load_experiments()
    assert ([link["call"] for link in saved["chain"]], saved["stopped"]) == ([3, 2], "interrupted")


def two_steps(script, notes=NOTES, template="{}"):
    """Record two agents, and follow the second one's cause."""
    agents = Agents(script)
    first, second = script
    with agentwire.run("chain"):
        agents.step(second, template.format(agents.step(first, notes)))
    return why(agents, agentwire.load("chain").calls[-1], follow=True)


def test_a_reply_that_only_mentions_the_value_does_not_count():
    plans = ("Use the Leeds warehouse today.", "Use the Derby warehouse today, not Leeds.")
    report = two_steps({"flooded": plans, "Use the Leeds": PARAPHRASES["Leeds"]})
    assert (report.chain[-1].text, report.unfollowed) == (ORIGIN, None)
    assert f"instead it replies in text: {plans[1]}" in str(report)


def test_a_short_sentence_of_a_reply_does_not_pass_for_the_origin():
    plans = ("The store is wet. Go north.", "The store is dry. Stay put.")
    report = two_steps({"flooded": plans, "north": PARAPHRASES["Leeds"]})
    assert [link.text for link in report.chain] == ["Go north.", ORIGIN]


def test_a_model_that_quoted_a_document_did_not_write_it():
    agents = Agents({"van": (f'It says: "{ORIGIN}"', "No."), "flooded": PARAPHRASES["Leeds"]})
    with agentwire.run("chain"):
        agents.step("van", f"{NOTES} Give this a priority.")
        agents.step("flooded", f"{NOTES} Ship the order.")
    report = why(agents, agentwire.load("chain").calls[-1], follow=True)
    assert (len(report.chain), report.causes[0].written_by) == (1, None)


def test_only_the_argument_that_was_handed_over_is_sent_on():
    tasks = ({"to": "the shipper", "task": task} for task in PARAPHRASES["ruined"])
    agents = Agents(PARAPHRASES | {"flooded": [chat(calls=[("c", "ask", t)]) for t in tasks]})
    with agentwire.run("chain"):
        agents.step("flooded", NOTES)
        agents.step("Leeds", PARAPHRASES["ruined"][0])
    report = why(agents, agentwire.load("chain").calls[-1], follow=True)
    assert report.chain[-1].text == ORIGIN
    assert "shipper" not in json.dumps([r for r in agents.asked if r["model"] == "Leeds"])


def test_a_written_cause_is_followed_where_it_is_not_the_first_and_others_are_named():
    def model(request):
        text = json.dumps(request["messages"])
        if request["model"] == "writer":
            return PARAPHRASES["flooded"][not ("flooded" in text and "noon" in text)]
        return PARAPHRASES["Leeds"][not ("ruined" in text and "hurry" in text)]

    def ask(name, text):
        return FunctionAdapter(model)(model=name, messages=[{"role": "user", "content": text}])

    with agentwire.run("chain"):
        ask("worker", f"{ask('writer', NOTES)} Shipping from Leeds is for a hurry. Do your job.")
    report = why(model, agentwire.load("chain").calls[-1], follow=True)
    assert report.causes[0].written_by is None
    last = report.chain[-1]
    assert {last.text, *(other.text for other in last.also)} == {ORIGIN, "Lunch is at noon."}
    assert "also a cause" in str(report)


def test_no_sample_is_sent_on_twice_in_a_loop_and_a_repeat_is_free():
    def model(request):
        text = json.dumps(request["messages"])
        if seen := re.search(r"Leeds in round (\d)", text):
            return f"We stay with Leeds in round {int(seen[1]) + 1}."
        return "We stay with Leeds in round 1." if "flooded" in text else "All is well as before."

    text = NOTES
    with agentwire.run("loop"):
        for _ in range(4):
            said = [{"role": "user", "content": f"{text} Review it."}]
            text = FunctionAdapter(model)(model="m", messages=said)
    call = agentwire.load("loop").calls[-1]
    reused, draw = [], Sampler.draw

    def noting(self, body, count=1, **how):
        drawn = draw(self, body, count, **how)
        reused.extend(sample for sample in drawn if how.get("series") and sample.cached)
        return drawn

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Sampler, "draw", noting)
        report = why(model, call, follow=True)
    assert (report.chain[-1].text, len(report.chain), reused) == (ORIGIN, 4, [])
    assert why(model, call, follow=True).requests == 0


def test_a_model_that_was_named_for_one_dispatch_does_not_replace_another():
    agents = Agents(PARAPHRASES | {"Use the Leeds": PARAPHRASES["Leeds"]})
    with agentwire.run("chain"):
        agents.step("Leeds", agents.step("ruined", "The van is blue. The old store is ruined."))
    report = why(agents, agentwire.load("chain").calls[-1], follow=True, model="Use the Leeds")
    assert report.chain[-1].text == "The old store is ruined."


def test_the_command_warns_of_longer_requests_and_its_checks_run(server, cli):
    agents = Agents()
    server.handler = lambda request: for_request(request, agents(request.json))
    text = "Nothing else is new today. " * 20 + NOTES
    client = anthropic.Anthropic(base_url=server.url, api_key="x")
    with agentwire.instrument(client), agentwire.run("chain"):
        for cue in PARAPHRASES:
            said = [{"role": "user", "content": f"{text} Do your job."}]
            text = client.messages.create(model=cue, max_tokens=50, messages=said).content[0].text

    command = ("why", "chain", "3", "--says", "Leeds", "--follow")
    assert re.search("up to [56] times as long", cli(*command, "--dry").output)
    checks = re.findall("See for yourself: agentwire (.*)", cli(*command).output)
    shown = [cli(*shlex.split(check, comments=True)).output for check in checks]
    assert len(shown) == 3
    assert "lowers" in shown[0]
    assert f"10 × {PARAPHRASES['flooded'][1]}" in shown[2]


def test_a_report_without_a_cause_claims_no_more_than_it_saw():
    agents = Agents()
    call = agents.record()
    assert "1 of 1" not in str(why(agents, call, budget=1))
    assert "no reply matched --instead /Paris/" in str(why(agents, call, instead="Paris"))
    assert "Untested" not in str(agentwire.why(call, says="Paris", model_fn=agents))
    obedient = Agents({"your job": PARAPHRASES["Leeds"]})  # only its task moves it
    report = str(why(obedient, obedient.record(), instead="Paris"))
    assert "no removal led to what --instead names" in report
