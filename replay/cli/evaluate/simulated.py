"""Evaluations of the scores on simulated calls, where the truth is known."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli import reading
from monitor.cli.options import Config, Json, Seed
from replay.cli.evaluate.options import Plots, Seeds
from replay.cli.evaluate.scores import Methods, Objective

app = typer.Typer()


@app.command()
def failover(
    steps: Annotated[
        int,
        typer.Option(min=100, max=20_000, help="A user's calls at low traffic; x4 at high."),
    ] = 600,
    method: Methods = None,
    seed: Seed = 0,
    seeds: Seeds = 3,
    config: Config = None,
    plots: Plots = None,
    as_json: Json = False,
) -> None:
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

    evaluate(routers, range(seed, seed + seeds), steps).show(as_json, plots)


@app.command()
def intervals(
    seed: Seed = 0,
    seeds: Seeds = 3,
    config: Config = None,
    plots: Plots = None,
    as_json: Json = False,
) -> None:
    """How often the 90% interval holds the true chance, from a call an hour to 100 a second."""
    from monitor.settings import load_settings
    from replay.evaluations.scores.intervals import CASES, evaluate

    evaluate(load_settings(config), range(seed, seed + seeds), list(CASES)).show(as_json, plots)


@app.command()
def cold_start(
    path: Annotated[
        Path | None,
        typer.Argument(metavar="[PATH]", help="WS-DREAM or a file of calls. Default: simulated."),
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
    plots: Plots = None,
    as_json: Json = False,
) -> None:
    """Forecasts for new users and services, and what a user's location adds."""
    from monitor.settings import load_settings
    from replay.evaluations.scores.cold_start import evaluate, simulated
    from replay.evaluations.scores.lineup import open_judged

    how = reading.file_options(format, column, user, time_format, decimal, encoding)
    settings = load_settings(config, objectives={"response_time": objective})
    given = open_judged(path, settings, how) if path else None
    runs = {run: given or simulated(settings, run) for run in range(seed, seed + seeds)}
    evaluate(runs, settings).show(as_json, plots)


@app.command()
def traffic(
    seed: Seed = 0,
    seeds: Seeds = 3,
    config: Config = None,
    plots: Plots = None,
    as_json: Json = False,
) -> None:
    """Selection and prediction for a lone caller, millisecond services and language models."""
    from monitor.settings import load_settings
    from replay.evaluations.scores.peers import peers
    from replay.evaluations.scores.traffic import KINDS, evaluate

    rivals = peers("trust"), peers("response_time")
    report = evaluate(load_settings(config), *rivals, range(seed, seed + seeds), list(KINDS))
    report.show(as_json, plots)
