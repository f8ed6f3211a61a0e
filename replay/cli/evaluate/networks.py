"""`trustmon evaluate networks`."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.options import Json, Seed
from monitor.cli.reading import Decimal, file_options
from replay.cli.evaluate.options import Plots

app = typer.Typer()


@app.command()
def networks(
    path: Annotated[
        Path | None,
        typer.Argument(
            help="A WS-DREAM folder or zip, or a table of attributes with a trust column."
        ),
    ] = None,
    trust: Annotated[str, typer.Option(help="The name of the table's trust column.")] = "trust",
    runs: Annotated[
        int, typer.Option(min=1, help="How many services to draw, and fleets to simulate.")
    ] = 5,
    seed: Seed = 0,
    as_json: Json = False,
    plots: Plots = None,
    decimal: Decimal = None,
) -> None:
    """Compare the Bayesian and dependency networks with the live engine, and test explanations.

    With a table, only the Bayesian network's estimates are tested. With no path, only the
    explanations of simulated faults are.
    """
    from replay.evaluations.papers.networks import evaluate

    evaluate(path, trust, runs, seed, file_options(decimal=decimal).decimal).show(as_json, plots)
