"""`agentwire fork`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from agentwire._util.text import plural
from agentwire.cli.options import experiment as options
from agentwire.cli.options.fork import confirm, forker_of, program_options
from agentwire.cli.options.redact import redact_option
from agentwire.cli.render import output
from agentwire.cli.render.experiment import load_call, run_experiment

if TYPE_CHECKING:
    from agentwire.experiments.fork.report import Forked
    from agentwire.experiments.sampling.estimate import Estimate
    from agentwire.experiments.sampling.observers import Watcher


@click.command("fork")
@options.dispatch_arguments
@options.runs_option(10, "Runs of the command with the edits, and without.")
@click.option("--alpha", default=0.05, show_default=True, help="The chance of a false verdict.")
@program_options
@options.behaviour_options
@options.edit_options
@click.option("--base-url", metavar="URL", help="Send the live requests here.")
@click.option("--api-key-env", metavar="NAME", help="Send the key in this variable with them.")
@click.option("--budget", type=options.COUNT, metavar="N", help="The most live requests in all.")
@options.side_effects_option
@click.option("--dry", is_flag=True, help="Estimate calls and cost, and run nothing.")
@redact_option
@output.json_option
@click.argument("words", metavar="-- COMMAND...", nargs=-1, required=True, type=click.UNPROCESSED)
def command(
    run: str, call: str, words: tuple[str, ...], runs: int, alpha: float, yes: bool, **keywords: Any
) -> None:
    """Run your agent again from one dispatch on, with and without edits.

    Earlier dispatches are served from the recording. It compares whole runs: whether the behaviour
    shows at any later step, and whether COMMAND exits with status 0. The agent's tools really run.
    """
    forker, dry = forker_of(load_call(run, call, keywords), words, keywords), keywords["dry"]

    def experiment(watcher: Watcher, **_: Any) -> Forked:
        def planned(estimate: Estimate) -> None:
            if dry:
                watcher.planned(estimate)
            output.say((str(estimate), "dim"), err=True)
            for warning in estimate.warnings:
                output.say((f"Warning: {warning}", "note"), err=True)
            confirm(forker, plural(estimate.samples, "time"), yes)

        return forker.compare(runs, alpha, planned)

    result = run_experiment(experiment, keywords)
    if result.p is None and result.verdict != "sampled":
        raise click.exceptions.Exit(1)
