"""`trustmon evaluate networks`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.options import Seed
from monitor.cli.reading import Decimal, file_options
from replay.cli.evaluate.options import shown

if TYPE_CHECKING:
    from replay.evaluations.report import Report

app = typer.Typer()


@app.command()
@shown
def networks(
    path: Annotated[
        Path | None,
        typer.Argument(
            help="A WS-DREAM folder or zip, or a table of attributes with a trust column."
        ),
    ] = None,
    trust: Annotated[str, typer.Option(help="The name of the table's trust column.")] = "trust",
    draws: Annotated[
        int, typer.Option(min=1, help="How many services to compare the two networks on.")
    ] = 30,
    runs: Annotated[int, typer.Option(min=1, help="How many fleets to simulate.")] = 5,
    seed: Seed = 0,
    decimal: Decimal = None,
) -> "Report":
    """Compare the Bayesian and dependency networks with the live engine, and test explanations.

    With a table, only the Bayesian network's estimates are tested. With no path, only the
    explanations of simulated faults are.
    """
    from replay.evaluations.papers.networks import evaluate

    return evaluate(path, trust, runs, seed, file_options(decimal=decimal).decimal, draws)
