"""Follows a cause that a model wrote back to text from a user, a tool or the developer.

Each link is a whole search, on the dispatch that wrote the previous link. The searches get a half,
a quarter, an eighth and so on of alpha, so all their claims together keep the guarantee.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, cast

from agentwire._util.errors import AgentwireError
from agentwire.conversation import dispatch_of
from agentwire.editing import Change, Piece, Pieces
from agentwire.experiments import history
from agentwire.experiments.behaviour_keywords import BehaviourKeywords
from agentwire.experiments.behaviours import Behaviour, behaviour_of
from agentwire.experiments.results import Interrupted, Options, open_sampler
from agentwire.experiments.sampling.endpoints import origin as host_of
from agentwire.experiments.sampling.estimate import Estimate
from agentwire.experiments.sampling.observers import Watcher
from agentwire.experiments.sampling.sampler import Sampler
from agentwire.experiments.why.attribution import Decision
from agentwire.experiments.why.chain import Beside, Link, WrittenBy
from agentwire.experiments.why.handoff import Handoff, origin_of
from agentwire.experiments.why.oracle import decision_of
from agentwire.experiments.why.report import Cause, Quote, Why
from agentwire.trace import Call

Search = Callable[..., Why]

_ROUTING = ("client", "model_fn", "base_url", "api_key_env")
_UNDECIDED = "the search there stopped before it could confirm a cause."
_ENDINGS = {
    "no_cause_found": "no piece of its request clearly led to that. The model may have made it up.",
    "not_reproduced": "its reruns never wrote the like.",
}
_EFFECT = "writes something with that effect"
_UNRECORDED = "the last text stands in a model's turn, but no recorded reply holds it."


def follow_back(
    search: Search,
    call: Call,
    behaviour: Behaviour,
    named: BehaviourKeywords,
    options: Any,
    *,
    alpha: float,
    save: bool,
) -> Why:
    """Explain `call` with `search`, and then each writer with the words that it passed on."""
    shared: dict[str, Any] = {"judge": behaviour.judge}  # so that no reply is judged twice
    if options.get("watcher"):
        shared["watcher"] = _Forewarned(options["watcher"], call)
    result = _search(search, call, None, alpha / 2, {**named, **options, **shared})
    result.alpha, result.chain = alpha, []
    with ExitStack() as stack:
        follower = _Follower(search, result, call, options, stack)
        try:
            result.unfollowed = follower.run(call, behaviour, alpha / 2)
        except AgentwireError as error:  # the links so far were paid for
            result.unfollowed = " ".join(str(error).split("\n"))
        except KeyboardInterrupt:
            result.stopped, result.unfollowed = "interrupted", "the search was interrupted."
    for sampler in follower.relays:
        _add_cost(result, sampler)
    result.judge = behaviour.judge.to_dict() if behaviour.judge else None
    return result.conclude(save=save)


@dataclass(frozen=True)
class _Forewarned:
    """Adds to the first estimate what it cannot count: which dispatches the chain will reach."""

    watcher: Watcher
    call: Call

    def planned(self, estimate: Estimate) -> None:
        earlier = self.call.trace.calls[: self.call.number]
        times = max(len(each.request) for each in earlier) / len(self.call.request)
        longer = f" (in this run, up to {times:.0f} times as long)" if times >= 2 else ""
        note = (
            "--follow spends some of these samples on earlier dispatches, "
            f"whose requests may cost more{longer}"
        )
        self.watcher.planned(replace(estimate, warnings=[*estimate.warnings, note]))

    def advanced(self, samples: int) -> None:
        self.watcher.advanced(samples)


class _Follower:
    def __init__(
        self, search: Search, result: Why, first: Call, options: Options, stack: ExitStack
    ) -> None:
        self._search, self._result, self._first = search, result, first
        self._options, self._stack = options, stack
        self.relays: list[Sampler] = []  # these send replies on, to test their effect

    def run(self, call: Call, behaviour: Behaviour, alpha: float) -> str | None:
        """Add links to the result's chain. Gives the reason, if it ends short of the origin."""
        found = result = self._result
        options, decision = self._options, decision_of(call, behaviour)
        while found.causes:
            cause = _to_follow(found)
            result.chain.append(_link(found, cause, _EFFECT if result.chain else result.behaviour))
            if cause.missing:
                return None
            relay = self._stack.enter_context(open_sampler(call, **options))
            pieces = Pieces(call.api, relay.target.body)
            piece = pieces.at(cause.address)[0]
            source = origin_of(call, piece)
            if source is None or source.author is None:
                unrecorded = source is not None and source.role == "assistant"
                return _UNRECORDED if unrecorded else None
            if found.stopped == "interrupted":
                raise KeyboardInterrupt
            writer = source.author.dispatch.call
            name = WrittenBy(writer.trace.id, writer.number).named_from(result.run)
            options = self._options_for(writer, name)
            self.relays.append(relay)
            budget = self._left() // (len(self.relays) + 1)  # a sample passes through each relay
            if budget < 1:
                result.stopped = "budget"
                return f"the budget ran out before {name}, which wrote the last text."
            aside = _parts(call, pieces, [*cause.background, *found.tested_with(cause)])
            handoff = Handoff(pieces, piece, aside, source.author, behaviour.observe(relay))
            test, decision = handoff.effect_test(relay), handoff.leading_to(decision)
            call, behaviour, alpha = writer, behaviour_of(writer, when=test), alpha / 2
            asked = {**options, "when": test, "budget": budget}
            found = _search(self._search, call, decision, alpha, asked)
            _add_cost(result, found)
            result.stopped = found.stopped or result.stopped
            if not found.causes:
                return f"{name} wrote the last text, and {_ENDINGS.get(found.verdict, _UNDECIDED)}"
        return None

    def _left(self) -> int:
        spent: list[Why | Sampler] = [self._result, *self.relays]
        return self._result.budget - sum(e.samples + sum(e.errors.values()) for e in spent)

    def _options_for(self, call: Call, name: str) -> Options:
        """A key, a client or a function that was named for one endpoint is used for no other."""
        first, options = self._first, self._options.copy()
        rerouted = any(options.get(key) is not None for key in _ROUTING)
        if rerouted and (host_of(call.url) or call.url) != (host_of(first.url) or first.url):
            raise AgentwireError(
                f"{name} wrote the last text, but it went to another endpoint ({call.url}). "
                f"Ask there with: agentwire why {call.trace.id[:8]} {call.number} --says REGEX"
            )
        kept = supplied_for(call, first)
        options["tools"] = options.get("tools") if "tools" in kept else None
        options["model"] = options.get("model") if "model" in kept else None
        return options


def supplied_for(call: Call, first: Call) -> list[str]:
    """Which of the `model` and `tools` that were given for the first dispatch hold for another."""
    same_model = not call.model or call.model == first.model
    same_agent = call.trace.id == first.trace.id and any(
        each.number == call.number for each in dispatch_of(first).lineage()
    )
    return ["model"] * same_model + ["tools"] * same_agent


def _search(
    search: Search, call: Call, passed_on: Decision | None, alpha: float, keywords: dict[str, Any]
) -> Why:
    try:
        return search(call, passed_on, alpha=alpha, save=False, **keywords)
    except Interrupted as stop:
        return cast(Why, stop.result)


def _to_follow(found: Why) -> Cause:
    """The first cause that a model wrote or, of copies that stand in for each other, the oldest."""
    written = [cause for cause in found.causes if cause.written_by] or found.causes[:1]
    if found.relation == "together":
        return written[0]
    return min(written, key=lambda cause: cause.dispatch)


def _parts(call: Call, pieces: Pieces, quotes: list[Quote]) -> list[Piece | Change]:
    shed = {change.name: change for change in history.shed(call)}
    return [shed[q.address] if q.missing else pieces.at(q.address)[0] for q in quotes]


def _link(found: Why, cause: Cause, behaviour: str) -> Link:
    aside = {quote.address for quote in (*cause.background, *found.tested_with(cause))}
    place = cause.text, cause.location, cause.address, cause.missing
    return Link(
        found.run,
        found.call,
        *place,
        behaviour=behaviour,
        kept=cause.kept,
        removed=cause.removed,
        confirmed=cause.confirmed,
        instead=cause.alternative,
        also=[
            Beside(other.text, other.address, other.missing, other.address in aside)
            for other in found.causes
            if other is not cause
        ],
    )


def _add_cost(result: Why, more: Why | Sampler) -> None:
    result.samples += more.samples
    result.cached += more.cached
    result.requests += more.requests
    result.errors = dict(Counter(result.errors) + Counter(more.errors))
    result.deviations = list(dict.fromkeys([*result.deviations, *more.deviations]))
    result.warnings = list(dict.fromkeys([*result.warnings, *more.warnings]))
