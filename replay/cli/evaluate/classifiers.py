"""`trustmon evaluate classifiers`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.options import Seed
from replay.cli.evaluate.options import shown

if TYPE_CHECKING:
    from replay.evaluations.report import Report

app = typer.Typer()


@app.command()
@shown
def classifiers(
    path: Annotated[
        Path, typer.Argument(help="A WS-DREAM folder or zip. Its first slice is used.")
    ],
    services: Annotated[int, typer.Option(min=2, help="How many services to draw.")] = 5,
    calls: Annotated[int, typer.Option(min=4, help="How many calls to draw for each.")] = 68,
    weka: Annotated[
        bool, typer.Option("--weka", help="Also compare with Weka's algorithms.")
    ] = False,
    seed: Seed = 0,
) -> "Report":
    """Rank services by TS% and TP%, and compare batch classifiers, River's and the live engine."""
    from replay.datasets.wsdream import load
    from replay.evaluations.papers.classifiers import evaluate
    from replay.evaluations.papers.weka import compare

    dataset = load(path)
    agreement = {"weka": compare(dataset, seed)} if weka else {}
    report = evaluate(dataset, services, calls, seed)
    return replace(report, tables={**report.tables, **agreement})
