"""The evaluation of routers over real HTTP."""

import shutil
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.options import Seed
from monitor.errors import SettingsError
from replay.cli.evaluate.options import Seeds, shown

if TYPE_CHECKING:
    from replay.evaluations.report import Report

app = typer.Typer()


@app.command()
@shown
def routing(
    seconds: Annotated[
        int, typer.Option(min=5, max=3600, help="The length of each run, in real time.")
    ] = 120,
    method: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME,...", help="Run only these, such as transport,haproxy."),
    ] = None,
    fault: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME,...", help="Only these, which spares a busy machine."),
    ] = None,
    jobs: Annotated[int, typer.Option(min=1, max=64, help="How many runs go on at once.")] = 2,
    seed: Seed = 0,
    seeds: Seeds = 1,
) -> "Report":
    """The transport and the LiteLLM plug-in on loopback, beside LiteLLM's Router and HAProxy."""
    from replay.evaluations.routing import evaluate
    from replay.evaluations.routing.routers import NEEDS, POOLS, routers
    from replay.evaluations.scores.lineup import pick

    known = routers()
    chosen = {name: known[name] for name in pick(method, list(known), "method")}
    missing = {NEEDS[name] for name in chosen if name in NEEDS and not find_spec(NEEDS[name])}
    if "haproxy" in chosen and not shutil.which("haproxy"):
        missing.add("haproxy")
    if missing:
        raise SettingsError(
            f"install {' and '.join(sorted(missing))}, or choose others with --method"
        )
    faults = pick(fault, POOLS, "fault")
    return evaluate(chosen, range(seed, seed + seeds), seconds, jobs, faults)
