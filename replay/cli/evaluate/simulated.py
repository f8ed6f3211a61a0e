"""Evaluations of the scores on simulated calls, where the truth is known."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli import reading
from monitor.cli.options import Config, Seed
from replay.cli.evaluate.options import Seeds, shown
from replay.cli.evaluate.scores import Methods, Objective

if TYPE_CHECKING:
    from replay.evaluations.report import Report

app = typer.Typer()


@app.command()
@shown
def failover(
    steps: Annotated[
        int,
        typer.Option(min=100, max=20_000, help="A user's calls at low traffic; x4 at high."),
    ] = 600,
    method: Methods = None,
    seed: Seed = 0,
    seeds: Seeds = 3,
    config: Config = None,
) -> "Report":
    """Follow /v1/choose through faults and recoveries, beside other routers."""
    from monitor.settings import load_settings
    from replay.evaluations.scores.failover import Routers, evaluate
    from replay.evaluations.scores.failover.routers import Chooser, peer_routers
    from replay.evaluations.scores.lineup import pick
    from replay.evaluations.scores.models import PRODUCT

    ours = {PRODUCT: {"": partial(Chooser, settings=load_settings(config))}}

    def routers(gap: float) -> Routers:
        known: Routers = {**ours, **peer_routers(gap)}
        return {name: known[name] for name in pick(method, list(known), "method")}

    return evaluate(routers, range(seed, seed + seeds), steps)


@app.command()
@shown
def intervals(
    seed: Seed = 0,
    seeds: Seeds = 3,
    config: Config = None,
) -> "Report":
    """How often the 90% interval holds the true chance, from a call an hour to 100 a second."""
    from monitor.settings import load_settings
    from replay.evaluations.scores.intervals import CASES, evaluate

    return evaluate(load_settings(config), range(seed, seed + seeds), list(CASES))


@app.command()
@shown
def cold_start(
    path: Annotated[
        Path | None,
        typer.Argument(metavar="[PATH]", help="A dataset or a file of calls. Default: simulated."),
    ] = None,
    objective: Objective = None,
    format: reading.Format = None,
    column: reading.Columns = None,
    user: reading.User = None,
    time_format: reading.TimeFormat = None,
    decimal: reading.Decimal = None,
    encoding: reading.Encoding = "utf-8",
    seed: Seed = 0,
    seeds: Seeds = 3,
    config: Config = None,
) -> "Report":
    """Forecasts for new users and services, and what their places and context add."""
    from monitor.settings import load_settings
    from replay.evaluations.scores.cold_start import SLICING, evaluate, simulated
    from replay.evaluations.scores.lineup import open_judged

    how = reading.file_options(format, column, user, time_format, decimal, encoding)
    settings = load_settings(config, objectives={"response_time": objective})
    given = open_judged(path, settings, how, slicing=SLICING) if path else None
    runs = {run: given or simulated(settings, run) for run in range(seed, seed + seeds)}
    return evaluate(runs, settings)


@app.command()
@shown
def traffic(
    seed: Seed = 0,
    seeds: Seeds = 3,
    config: Config = None,
) -> "Report":
    """Selection and prediction for a lone caller, millisecond services and language models."""
    from monitor.settings import load_settings
    from replay.evaluations.scores.peers import peers
    from replay.evaluations.scores.traffic import KINDS, evaluate

    rivals = partial(peers, is_log=True)
    return evaluate(load_settings(config), rivals, range(seed, seed + seeds), list(KINDS))
