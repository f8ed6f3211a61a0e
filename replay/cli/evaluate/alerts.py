"""`trustmon evaluate alerts`."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.options import Config, Json, Seed
from replay.cli.evaluate.options import Plots, Seeds

app = typer.Typer()


@app.command()
def alerts(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[PATH]...",
            exists=True,
            help="WS-DREAM's dataset 2, and a folder with TrainTicket's calls.csv and faults.csv.",
        ),
    ] = None,
    fleet: Annotated[
        bool, typer.Option(help="Run the simulated fleet, which needs no data.")
    ] = True,
    seed: Seed = 0,
    seeds: Seeds = 3,
    config: Config = None,
    plots: Plots = None,
    as_json: Json = False,
) -> None:
    """Recall, delay and false alerts, beside burn rates, Envoy and rules tuned in hindsight."""
    from monitor.errors import SettingsError
    from monitor.settings import load_settings
    from replay.evaluations.alerts.suite import evaluate

    if not (fleet or paths):
        raise SettingsError("nothing to evaluate: name a dataset, or leave out --no-fleet")
    report = evaluate(load_settings(config), range(seed, seed + seeds), paths or [], fleet)
    report.show(as_json, plots)
