"""The one sampler behind every experiment.

Invariants:
- No sample is handed out twice. Each draw of a body continues at the next sample index, so a
  repeat of a whole experiment finds its samples in the cache, and one experiment never does.
- A request's economies (`n`, a cache mark) are listed as deviations, and one that the server
  rejects is given up rather than held against the variant.
- Every body passes through `Outgoing`, so no experiment can send one that changes the world.
- Only the calling thread changes the counts. Worker threads send, and nothing else.
"""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Self

from agentwire import dialects
from agentwire._util.errors import AgentwireError
from agentwire._util.jsonio import Json, loads
from agentwire.experiments.sampling import accounts
from agentwire.experiments.sampling.cache import Cache
from agentwire.experiments.sampling.estimate import estimate
from agentwire.experiments.sampling.observers import Judging, Screen, Watcher
from agentwire.experiments.sampling.outgoing import Outgoing
from agentwire.experiments.sampling.requests import Exchange, Sender
from agentwire.experiments.sampling.safety import SIDE_EFFECTS, Unsafe
from agentwire.experiments.sampling.samples import Sample
from agentwire.experiments.sampling.target import Target
from agentwire.experiments.sampling.validity import is_unfinished, why_no_decision
from agentwire.model.records import RawGeneration, Reply

_LARGEST_N = 16
_MODEST_N = 4  # what servers with few slots allow
# Why to stop, by the last status of a request before which nothing has worked.
_HOPELESS = {None: "unreachable", 401: "unauthorized", 429: "errors"}
_BLAMES_ECONOMY = (400, 422, 429, 500)  # a large `n` alone can pass a limit on tokens
_GRACE_SECONDS = 5  # after Ctrl-C, for the replies that are on their way


@dataclass(eq=False)
class _Job:
    """The samples that one draw wants of one body."""

    body: bytes
    key: str
    wanted: int
    keep: bool  # in the cache
    samples: list[Sample] = field(default_factory=list)
    in_flight: int = 0
    plain: bool = False  # a request with an economy failed, so the next goes without
    failed_n: int = 0

    @property
    def missing(self) -> int:
        return self.wanted - len(self.samples) - self.in_flight


@dataclass(frozen=True)
class _Request:
    job: _Job
    n: int
    body: bytes


class Sampler:
    """Draws samples of a target. Use it in a `with` block, which closes its connections.

    `budget` bounds the samples that are paid for, failed ones included. Once it is spent, or after
    Ctrl-C, a draw returns fewer samples than were asked for, and `stopped` says why.
    """

    def __init__(
        self,
        target: Target,
        *,
        cache: bool = False,
        budget: int | None = None,
        concurrency: int | None = None,
        batch: bool = True,
        watcher: Watcher | None = None,
    ) -> None:
        self.target, self.watcher, self.uses_cache = target, watcher, cache
        self.budget = None if budget is None else require_count("budget", budget)
        usual = 1 if target.in_process else 4  # a user's function may not be safe in threads
        self.concurrency = require_count(
            "concurrency", usual if concurrency is None else concurrency
        )
        self.samples = self.cached = self.requests = self.spent = 0  # `samples` are the valid ones
        self.errors: Counter[str] = Counter()
        self.stopped: str | None = None  # as `Result.stopped`
        self.deviations, self.warnings = list(target.deviations), list(target.warnings)
        if (account := getattr(target.endpoint, "account", None)) is not None:
            self.deviations += accounts.sent_elsewhere(target.call, account)
        self.screens: list[Screen] = []
        self._cache = Cache(target.reply_api, target.endpoint.identity)
        self._sender = Sender(target.reply_api, target.endpoint)
        self._next_index: Counter[str] = Counter()
        self._answered: set[str] = set()  # bodies that have had a reply or an error
        self._accepted: set[str] = set()  # and those that have had a reply
        self._refusals: dict[str, Sample] = {}
        economical = batch and not target.in_process
        self._dialect = dialects.of(target.api)
        self._largest_n = _LARGEST_N if economical and self._dialect.has_choices else 1
        self._marks_cache = economical and not self._dialect.has_choices
        self._n_works = False
        self._outgoing, self._subject = Outgoing(target), target.body
        self._variants: dict[str, bool] = {}  # whether each edited body was refused

    def focus_on(self, body: bytes) -> None:
        """Say, before the `with` block, that the experiment is about this edited request."""
        self._subject, self._outgoing.edits = body, self._outgoing.changes_prompt(body)

    def __enter__(self) -> Self:
        self._sendable(self._subject)
        return self

    def __exit__(self, *_: object) -> None:
        self._sender.stop.set()
        self.target.endpoint.close()
        for judge in self.judges:
            judge.close()

    @property
    def replaced_tools(self) -> dict[str, set[str]]:
        """The names of the provider's tool behind each disarmed one. It fills as draws are made."""
        return self._outgoing.replaced

    @property
    def judges(self) -> list[Judging]:
        return [screen.judge for screen in self.screens if screen.judge]

    @property
    def remaining(self) -> int | None:
        return None if self.budget is None else self.budget - self.spent

    @property
    def removed_reasoning(self) -> bool:
        """Whether the requests went without reasoning that the recorded one had."""
        return self._outgoing.removed_reasoning

    @property
    def mostly_refused(self) -> bool:
        """Whether most of the edited requests were refused, so that little was put to the test."""
        return 2 * sum(self._variants.values()) > len(self._variants)

    def expect(self, plan: Sequence[tuple[bytes, int]], edits: Sequence[str] = ()) -> None:
        """Tell the watcher how many samples of which bodies are to come, at most.

        Raises where the first of them, the baseline, cannot be sent safely.
        """
        self._note_edits(plan)
        for body, _ in plan[:1]:
            self._sendable(body)
        if self.watcher is None:
            for warning in self.warnings if self.target.allow_side_effects else ():
                if SIDE_EFFECTS in warning:
                    warnings.warn(warning, stacklevel=2)
            return
        paid, cached, left = [], 0, self.remaining
        for body, count in plan:
            with suppress(Unsafe):
                body = self._outgoing.request(body).body
            key = self._cache.key(body)
            found = sum(bool(self.uses_cache and self._cache.get(key, n)) for n in range(count))
            due = count - found if left is None else min(count - found, left)
            left = None if left is None else left - due
            cached += found
            paid.append((body, due))
        planned = estimate(self.target, paid, cached, [*edits, *self.deviations], [*self.warnings])
        for judge in self.judges[:1]:
            planned = replace(
                planned, judge=judge.plan(planned.samples, self.target.call.generation)
            )
        self.watcher.planned(planned)

    def raise_limit(self) -> None:
        """Give every later request a higher limit on output tokens than the recorded one had."""
        self._outgoing.raise_limit()

    def _note_edits(self, plan: Sequence[tuple[bytes, int]]) -> None:
        outgoing = self._outgoing
        outgoing.edits = outgoing.edits or any(outgoing.changes_prompt(body) for body, _ in plan)

    def _sendable(self, body: bytes) -> bytes:
        """Give the bytes to send for a body, and note how they differ."""
        request = self._outgoing.request(body)
        for deviation in request.deviations:
            _note(self.deviations, deviation)
        for warning in request.warnings:
            _note(self.warnings, warning)
        return request.body

    def _try_once(self, body: bytes) -> Exchange | None:
        """Send a request whose reply is no sample, if the budget leaves room for a sample too."""
        if self.stopped or (self.remaining is not None and self.remaining < 2):
            return None
        self.target.endpoint.prepare()
        exchange = self._sender.start(body).result()
        self.requests += exchange.requests
        self.spent += 1
        self.stopped = "quota" if exchange.spent else None
        return exchange

    def _job(self, body: bytes, count: int, series: str, keep: bool) -> _Job:
        refusal = None
        try:
            self._outgoing.try_binding(self._subject, self._try_once)
            sent = self._sendable(body)
        except Unsafe as error:
            sent, refusal = body, Sample(error=str(error).partition("\n")[0], refused=True)
        job = _Job(sent, self._cache.key(series.encode() + sent), count, keep)
        if refusal and job.key not in self._refusals:
            self._refusals[job.key] = refusal
            self.errors[refusal.error or ""] += 1
        return job

    def draw(
        self, body: bytes, count: int = 1, *, fresh: bool = False, series: str = ""
    ) -> list[Sample]:
        """The next samples of a body. `fresh` ones are neither read from the cache nor kept.

        Those of a `series` are cached apart, so that only a draw of the same series finds them.
        """
        return self.draw_many([(body, count)], fresh=fresh, series=series)[0]

    def draw_many(
        self, plan: Sequence[tuple[bytes, int]], *, fresh: bool = False, series: str = ""
    ) -> list[list[Sample]]:
        """Draw several bodies at once, taking turns, so that drift affects them all alike."""
        keep = self.uses_cache and not fresh
        self._note_edits(plan)
        jobs: list[_Job] = []
        running: dict[Future[Exchange], _Request] = {}
        for judge in self.judges:
            judge.prepare()
        try:
            for body, count in plan:
                jobs.append(self._job(body, count, series, keep))
                self._read_cache(jobs[-1])
            self._run(list(jobs), running)
        except KeyboardInterrupt:
            self.stopped = "interrupted"
            self._sender.stop.set()
            jobs += [_Job(body, "", count, keep) for body, count in plan[len(jobs) :]]
            with suppress(KeyboardInterrupt):
                wait(running, _GRACE_SECONDS)
            self._run([], {future: sent for future, sent in running.items() if future.done()})
        if self.stopped is None and any(job.missing for job in jobs):
            self.stopped = "budget"
        for (body, _), job in zip(plan, jobs, strict=True):
            if job.samples and body != self.target.body:
                self._variants[self._cache.key(body)] = job.key in self._refusals
        return [self._screened(job.samples) for job in jobs]

    def _screened(self, drawn: list[Sample]) -> list[Sample]:
        tested = drawn
        try:
            for screen in self.screens:
                tested = screen.screen(tested)
        except KeyboardInterrupt:
            self.stopped, untested = "interrupted", Sample(error="interrupted before its test")
            tested = [untested if sample.generation else sample for sample in drawn]
        for judge in self.judges:
            self.stopped = self.stopped or judge.stopped
        for before, after in zip(drawn, tested, strict=True):
            if after is not before:
                self.samples, self.cached = self.samples - 1, self.cached - before.cached
                self.errors[after.error or ""] += 1
        return tested

    def _read_cache(self, job: _Job) -> None:
        while job.keep and job.missing:
            generation = self._cache.get(job.key, self._next_index[job.key])
            if generation is None or self._why_no_decision(generation):
                return
            self._next_index[job.key] += 1
            self.cached += 1
            self._add(job, Sample(generation, cached=True))

    def _run(self, queue: list[_Job], running: dict[Future[Exchange], _Request]) -> None:
        while True:
            while len(running) < self.concurrency and (request := self._next(queue, running)):
                self.target.endpoint.prepare()
                request.job.in_flight += request.n
                self.spent += request.n
                running[self._sender.start(request.body)] = request
            if not running:
                return
            done = wait(running, return_when=FIRST_COMPLETED).done
            for future in [each for each in running if each in done]:
                self._receive(running.pop(future), future.result())

    def _next(
        self, queue: list[_Job], running: dict[Future[Exchange], _Request]
    ) -> _Request | None:
        """The request of the job that has waited longest.

        A body's first request goes alone: a refusal then costs one request, and the provider's
        prompt cache is warm for the rest. So does `n`, until it is known to work.
        """
        for job in queue:
            if job.key in self._refusals:
                job.samples += [self._refusals[job.key]] * job.missing
            if not job.missing or self.stopped or self.remaining == 0:
                continue
            n = self._batch_size(job, queue)
            trying_n = not self._n_works and any(each.n > 1 for each in running.values())
            if trying_n or (job.in_flight and job.key not in self._answered):
                continue
            queue.remove(job)
            queue.append(job)
            marked = self._marks_cache and job.wanted > 1 and not job.plain
            body = self._dialect.for_samples(job.body, n) if marked or n > 1 else job.body
            return _Request(job, n, body)
        return None

    def _batch_size(self, job: _Job, queue: list[_Job]) -> int:
        n = min(job.missing, self._largest_n)
        if self.remaining is not None:
            waiting = sum(each is job or not each.in_flight for each in queue if each.missing)
            n = min(n, max(1, self.remaining // waiting))
        return n if n > 1 and not job.plain and _may_batch(loads(job.body)) else 1

    def _receive(self, request: _Request, exchange: Exchange) -> None:
        job = request.job
        job.in_flight -= request.n
        self.spent -= request.n
        self.requests += exchange.requests
        if exchange.reply:
            for deviation in accounts.answered_elsewhere(self.target.call, exchange.headers):
                _note(self.deviations, deviation)
            self._accept(request, exchange.reply)
        elif (
            request.body != job.body and exchange.status in _BLAMES_ECONOMY and not exchange.closed
        ):
            job.plain, job.failed_n = True, request.n
        elif exchange.requests:
            self._fail(job, exchange)

    def _fail(self, job: _Job, exchange: Exchange) -> None:
        refused = exchange.refused and job.key not in self._accepted
        sample = Sample(error=exchange.error, refused=refused)
        if refused:
            self._refusals[job.key] = sample
        self._check_reasoning({}, exchange.error or "")
        if exchange.closed:
            self.stopped = self.stopped or ("quota" if exchange.spent else "errors")
        elif not self._accepted:
            self.stopped = self.stopped or _HOPELESS.get(exchange.status)
        self._answered.add(job.key)
        self.spent += 1
        self._add(job, sample)

    def _accept(self, request: _Request, reply: Reply) -> None:
        job = request.job
        self._answered.add(job.key)
        self._accepted.add(job.key)
        generations = reply.generations[: 1 if _are_copies(reply) else request.n]
        self._learn(request, len(generations))
        self.spent += len(generations)
        for warning in _surprises(self.target, reply):
            _note(self.warnings, warning)
        self._check_reasoning(reply.body, "")
        self._check_side_effects(reply)
        for choice, generation in enumerate(generations):
            if problem := self._why_no_decision(generation):
                start = generation if self._is_unfinished(generation) else None
                self._add(job, Sample(error=problem, unfinished=start))
                continue
            if job.keep:
                self._store(job.key, reply, choice)
            self._add(job, Sample(generation))

    def _why_no_decision(self, generation: RawGeneration) -> str | None:
        target = self.target
        shown = (screen.already_shown(generation) for screen in self.screens)
        if self.screens and self._is_unfinished(generation) and all(shown):
            return None
        dialect, recorded = dialects.of(target.reply_api), target.call.generations
        return why_no_decision(dialect, generation, recorded, target.in_process)

    def _is_unfinished(self, generation: RawGeneration) -> bool:
        return is_unfinished(dialects.of(self.target.reply_api), generation)

    def _check_reasoning(self, reply: Json, error: str) -> None:
        if self._dialect.voided_reasoning(reply, error):
            _note(
                self.warnings,
                "the provider refused or dropped earlier reasoning in some requests, "
                "so arms may differ by more than their edits",
            )

    def _check_side_effects(self, reply: Reply) -> None:
        """Stop where a server has run a tool, although the request was disarmed."""
        if not self.target.allow_side_effects and (ran := self._dialect.side_effects(reply.body)):
            self.stopped = "side_effects"
            self._sender.stop.set()
            _note(self.warnings, f"the provider ran {', '.join(ran)}, although it was disarmed")

    def _learn(self, request: _Request, received: int) -> None:
        """What a reply shows about the economies that this server allows."""
        job = request.job
        if job.plain and request.body == job.body:  # it has just failed with one
            self._largest_n = _MODEST_N if job.failed_n > _MODEST_N else 1
            self._marks_cache = self._n_works = job.plain = False
        elif request.n > 1:
            self._n_works = received > 1
            if received < request.n:
                self._largest_n = received
            _note(self.deviations, "n was set, to ask for several samples in one request")
        elif request.body != job.body:
            _note(self.deviations, "a cache_control mark was added, to pay less for the prompt")

    def _store(self, key: str, reply: Reply, choice: int) -> None:
        body = reply.body
        if len(reply.generations) > 1:
            body = body | {"choices": body["choices"][choice : choice + 1]}
        try:
            self._cache.put(key, self._next_index[key], body)
        except OSError as error:
            _note(self.warnings, f"samples could not be cached: {error.strerror}")
        self._next_index[key] += 1

    def _add(self, job: _Job, sample: Sample) -> None:
        job.samples.append(sample)
        if sample.generation:
            self.samples += 1
            if sample.generation.hit_limit:
                _note(self.warnings, "some replies were cut short by the output limit")
        else:
            self.errors[sample.error or ""] += 1
        if self.watcher:
            self.watcher.advanced(1)


def require_count(name: str, value: int) -> int:
    if not isinstance(value, int) or isinstance(value, bool) or value < 1:
        raise AgentwireError(f"{name} must be a whole number of at least 1, not {value!r}.")
    return value


def _note(notes: list[str], note: str) -> None:
    if note not in notes:
        notes.append(note)


def _may_batch(body: Json) -> bool:
    """Choices share a forward pass, which hides the only variance that a greedy request has."""
    greedy = body.get("temperature") == 0 or body.get("seed") is not None
    return not (greedy or body.get("stream") or body.get("n") not in (None, 1))


def _are_copies(reply: Reply) -> bool:
    """Whether a gateway answered `n` with one reply several times, call ids and all."""
    first, *others = (generation.tool_calls for generation in reply.generations)
    return bool(first and first[0].id and others) and all(calls == first for calls in others)


def _surprises(target: Target, reply: Reply) -> Iterator[str]:
    recorded = target.call.reply
    if reply.model and recorded.model and reply.model != recorded.model:
        yield f"replies came from the model {reply.model}, the recorded one from {recorded.model}"
    if reply.served_by and recorded.served_by and reply.served_by != recorded.served_by:
        yield f"replies were served by {reply.served_by}, the recorded one by {recorded.served_by}"
