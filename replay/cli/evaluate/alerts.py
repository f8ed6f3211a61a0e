"""`trustmon evaluate alerts`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.options import Config, Seed
from replay.cli.evaluate.options import Seeds, shown

if TYPE_CHECKING:
    from replay.evaluations.report import Report

app = typer.Typer()

PRODUCTION_DAYS = ("production", "production-routes")


@app.command()
@shown
def alerts(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[PATH]...",
            exists=True,
            help="WS-DREAM's dataset 2, a folder with TrainTicket's calls.csv and faults.csv, "
            "or one with calls.parquet and its labelled changes of latency in changes.csv.",
        ),
    ] = None,
    fleet: Annotated[
        bool, typer.Option(help="Run the simulated fleet and production days, which need no data.")
    ] = True,
    production: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SCENARIO",
            help="Score pages on this name or TOML file, even with --no-fleet. Repeat for several. "
            f"Default: {' and '.join(PRODUCTION_DAYS)}.",
        ),
    ] = None,
    seed: Seed = 0,
    seeds: Seeds = 3,
    config: Config = None,
) -> "Report":
    """Recall, delay and false alerts, beside burn rates, Envoy and rules tuned in hindsight."""
    from monitor.errors import SettingsError
    from monitor.settings import load_settings
    from replay.evaluations.alerts.suite import evaluate

    if not (fleet or paths or production):
        raise SettingsError("nothing to evaluate: name a dataset, or leave out --no-fleet")
    scenarios = production or (PRODUCTION_DAYS if fleet else ())
    settings = load_settings(config)
    return evaluate(settings, range(seed, seed + seeds), paths or [], fleet, scenarios)
