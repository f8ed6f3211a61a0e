"""`trustmon evaluate factorization`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.options import Seed
from replay.cli.evaluate.options import Seeds, shown

if TYPE_CHECKING:
    from replay.evaluations.report import Report

app = typer.Typer()


class Measure(StrEnum):
    response_time = "response_time"
    throughput = "throughput"


class Sweep(StrEnum):
    unreliable = "unreliable"
    gamma = "gamma"
    theta = "theta"
    density = "density"
    factors = "factors"
    all = "all"


@app.command()
@shown
def factorization(
    path: Annotated[Path, typer.Argument(help="WS-DREAM dataset 1, as a folder or a zip.")],
    density: Annotated[
        list[float] | None,
        typer.Option(
            min=0,
            max=1,
            show_default="0.05",
            help="The share of cells to learn from. Repeat it for more.",
        ),
    ] = None,
    unreliable: Annotated[
        int, typer.Option(min=0, help="How many users report random values.")
    ] = 0,
    factors: Annotated[int, typer.Option(min=1, max=1000, help="Latent factors.")] = 50,
    measure: Annotated[Measure, typer.Option(help="What to predict.")] = Measure.response_time,
    sweep: Annotated[
        list[Sweep] | None, typer.Option(help="Also vary this for LRMF. Repeat it for more.")
    ] = None,
    seed: Seed = 0,
    seeds: Seeds = 1,
) -> "Report":
    """Compare LRMF with UPCC, IPCC, UIPCC, PMF, LBR1, RMF and the live engine, by MAE and RMSE."""
    from replay.datasets.wsdream import load
    from replay.evaluations.papers.factorization import SWEEPS, Setup, evaluate

    setups = [Setup(share, unreliable, factors, measure.value, seed) for share in density or [0.05]]
    sweeps = [name for name in SWEEPS if {name, Sweep.all} & set(sweep or ())]
    return evaluate(load(path), setups, sweeps, seeds)
