"""Which part of a request makes the model do what it did?"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Unpack

from agentwire import dialects
from agentwire._util.errors import AgentwireError
from agentwire._util.statistics import Rate
from agentwire._util.text import plural
from agentwire.conversation import dispatch_of, origin, tool_entered, turn_at
from agentwire.editing import Change, Piece, compile_pattern
from agentwire.experiments import history
from agentwire.experiments.behaviour_keywords import BehaviourKeywords, Pattern, split_behaviour
from agentwire.experiments.behaviours import Behaviour, behaviour_of
from agentwire.experiments.results import Options, open_sampler
from agentwire.experiments.sampling.imported import supplied_names
from agentwire.experiments.sampling.sampler import require_count
from agentwire.experiments.sampling.samples import Group, group_replies
from agentwire.experiments.sampling.target import require_dispatch
from agentwire.experiments.why import attribution
from agentwire.experiments.why.advice import Advice
from agentwire.experiments.why.attribution import Claim, Decision, Outcome, Trials
from agentwire.experiments.why.follow import follow_back
from agentwire.experiments.why.handoff import writer_of
from agentwire.experiments.why.oracle import Oracle, decision_of
from agentwire.experiments.why.report import Cause, Quote, Required, Why

if TYPE_CHECKING:
    from agentwire.trace import Call

DEFAULT_BUDGET = 400
_VARIED = "pieces were removed or restored, as the search chose"


class WhyKeywords(Options, BehaviourKeywords, total=False):
    """The behaviour to explain, and where and how to sample."""


def why(
    call: Call,
    *,
    instead: Pattern | None = None,
    guess: bool = True,
    alpha: float = 0.05,
    follow: bool = False,
    save: bool = True,
    **keywords: Unpack[WhyKeywords],
) -> Why:
    """Find the causes of a behaviour by rerunning one dispatch with pieces of it removed.

    `instead` matches what should have happened: the reply's text, or a call as `name(arguments)`.
    With `guess`, the model is asked once for its own explanation, which is tested first.
    The chance that any reported cause is false is at most `alpha`. `budget` (400 by default)
    bounds the samples, cached ones included, so a larger one continues where a smaller stopped.
    With `follow`, a cause that a model wrote is followed back to its origin, within both bounds.
    """
    require_dispatch(call)
    if isinstance(alpha, bool) or not isinstance(alpha, int | float) or not 0 < alpha < 1:
        raise AgentwireError(f"alpha is a chance between 0 and 1, such as 0.05, not {alpha!r}.")
    wanted = None if instead is None else compile_pattern(instead)

    def search(each: Call, passed_on: Decision | None, /, **given: Any) -> Why:
        return _explain(each, wanted if each is call else None, guess, passed_on, **given)

    if not follow:
        return search(call, None, alpha=alpha, save=save, **keywords)
    named, options, behaviour = _settings(call, keywords)
    return follow_back(search, call, behaviour, named, options, alpha=alpha, save=save)


def _settings(call: Call, keywords: WhyKeywords) -> tuple[BehaviourKeywords, Any, Behaviour]:
    """The keywords that name the behaviour, the others with their defaults, and the behaviour."""
    named, options = split_behaviour(keywords)
    budget = options.get("budget")
    budget = require_count("budget", DEFAULT_BUDGET if budget is None else budget)
    behaviour = behaviour_of(call, also_offered=supplied_names(options.get("tools")), **named)
    return named, {"cache": True, **options, "inline": True, "budget": budget}, behaviour


def _explain(
    call: Call,
    wanted: re.Pattern[str] | None,
    guess: bool,
    passed_on: Decision | None,
    /,
    *,
    alpha: float,
    save: bool,
    **keywords: Unpack[WhyKeywords],
) -> Why:
    """One search. In a chain, `passed_on` has the words of the reply that mattered later."""
    _, options, behaviour = _settings(call, keywords)
    budget = options["budget"]
    with open_sampler(call, **options) as sampler:
        behaviour.observe(sampler)
        sampler.expect([(sampler.target.body, budget)])
        oracle = Oracle(sampler, behaviour, wanted)
        trials = Trials(oracle.leaves(), oracle, budget, oracle.seed)
        advice = Advice(oracle, trials, guesses=guess)
        decision = passed_on or decision_of(call, behaviour)
        outcome = attribution.search(trials, decision, alpha, advice)
    sampler.stopped = sampler.stopped or outcome.stopped
    reader = _Reader(call, oracle, trials)
    baseline = trials.seen(frozenset())
    return Why(
        verdict=outcome.verdict,
        behaviour=str(behaviour),
        alpha=alpha,
        budget=budget,
        pieces=len(oracle.parts),
        baseline=_rate(baseline),
        replies=reader.groups(baseline),
        relation=outcome.relation if outcome.claims else None,
        causes=list(reader.causes(outcome)),
        required=list(reader.required(outcome)),
        lead=None if outcome.lead is None else reader.quote(outcome.lead),
        masked=outcome.opposing is not None,
        opposing=None if outcome.opposing is None else reader.quote(outcome.opposing),
        thins=outcome.thins,
        untested=[*_unreached(trials, oracle, outcome), *sampler.target.untested],
        uses_cache=sampler.uses_cache,
        deviations=[_VARIED] * any(trial.removed for trial in trials.log) + advice.deviations,
        warnings=[*behaviour.doubts(call), *_never_wanted(trials, wanted)],
    ).finish(sampler, save=save)


class _Reader:
    """Puts the search's leaves and samples back into the words of the trace."""

    def __init__(self, call: Call, oracle: Oracle, trials: Trials) -> None:
        self._oracle, self._trials = oracle, trials
        self._dispatch = dispatch_of(call)
        self._turns = dialects.read_prompt(call.api, history.whole_request(call)).turns

    def causes(self, outcome: Outcome) -> Iterator[Cause]:
        for number, claim in enumerate(outcome.claims, 1):
            for leaf in sorted(claim.leaves):
                yield self._cause(leaf, claim, number if outcome.relation == "either" else 1)

    def required(self, outcome: Outcome) -> Iterator[Required]:
        for need in sorted(outcome.needs, key=lambda need: need.leaf):
            yield Required(
                **vars(self.quote(need.leaf)),
                reason=need.reason,
                removed=_rate(need.dropped),
                instead=self.groups(need.dropped),
            )

    def groups(self, samples: Sequence[attribution.Observation]) -> list[Group]:
        whole = self._oracle.whole(samples)
        # A user's function has judged each reply once already, and may cost money.
        hit = {id(one.generation): seen.hit for one, seen in zip(whole, samples, strict=True)}
        return group_replies(whole, lambda generation: hit[id(generation)])

    def quote(self, leaf: int) -> Quote:
        part = self._oracle.parts[leaf]
        if isinstance(part, Change):
            location = f"{part.summary}, last sent in dispatch {part.origin}"
            return Quote(part.text, location, part.name, True, self._after(part.origin), None)
        tool = part.tool if part.source == "result" else None
        return Quote(part.text, part.location, part.address, False, self._entered(part), tool)

    def _cause(self, leaf: int, claim: Claim, group: int) -> Cause:
        return Cause(
            **vars(self.quote(leaf)),
            written_by=writer_of(self._dispatch.call, self._oracle.parts[leaf]),
            group=group,
            confirmed="group" if len(claim.leaves) > 1 else "alone",
            kept=_rate(claim.kept),
            removed=_rate(claim.dropped),
            e_value=claim.e_value,
            kept_overall=_rate(self._trials.seen(claim.background)),
            removed_overall=_rate(self._trials.seen(claim.background | claim.leaves)),
            background=[self.quote(other) for other in sorted(claim.background)],
            instead=self.groups([sample for sample in claim.dropped if not sample.hit]),
        )

    def _after(self, number: int | None) -> int:
        """The dispatch of this conversation that followed another."""
        return min(d.number for d in self._dispatch.lineage() if d.number > (number or 0))

    def _entered(self, piece: Piece) -> int:
        """The dispatch since which the conversation has held this copy of a piece."""
        index = turn_at(self._turns, piece.path)
        if index is None:
            return tool_entered(self._dispatch, piece.tool, piece.text).number
        index += len(self._dispatch.turns) - len(self._turns)
        return origin(self._dispatch, index, piece.text).entered.number


def _rate(samples: Sequence[attribution.Observation]) -> Rate:
    return Rate(sum(sample.hit for sample in samples), len(samples))


def _never_wanted(trials: Trials, wanted: re.Pattern[str] | None) -> Iterator[str]:
    if wanted and trials.log and not any(s.wanted for t in trials.log for s in t.samples):
        yield f"no reply matched --instead /{wanted.pattern}/: check it against the replies"


def _unreached(trials: Trials, oracle: Oracle, outcome: Outcome) -> Iterator[str]:
    """What the search did not or could not put to the test."""
    if outcome.unfinished:
        yield f"{outcome.unfinished}: the search stopped first"
    elif outcome.cut_short:
        yield "whether other pieces have a smaller effect"
    for leaf in sorted(trials.locked):
        part = oracle.parts[leaf]
        if isinstance(part, Change):
            yield f"{part.summary} ({part.name}): the provider refuses the request with it restored"
        else:
            yield f"{part.location}: the provider refuses the request without it"
    tried = trials.locked.union(*(trial.removed for trial in trials.log))
    never = len(oracle.parts) - len(tried)
    if never and outcome.verdict != "not_reproduced":
        yield f"{plural(never, 'piece')} of {len(oracle.parts):,}, which no sample went without"
    yield from (f"{what}, which cannot be edited" for what in oracle.pieces.fixed)
