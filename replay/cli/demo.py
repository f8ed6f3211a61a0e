"""`trustmon demo`."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.cli import reading
from monitor.cli.options import Config, Seed
from monitor.cli.systems import require_unix
from replay.cli import options

app = typer.Typer()

DATA_SECONDS = 180
"""How long recorded calls take to play, unless they span less."""


@app.command()
def demo(
    path: Annotated[
        Path | None,
        typer.Argument(
            metavar="PATH", help="WS-DREAM or a file of calls. Default: a simulated fleet."
        ),
    ] = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, help="The page's port. If it is busy, a free one.")
    ] = 9480,
    seconds: Annotated[
        float | None, typer.Option(min=1, help="Stop after this long. Default: at Ctrl-C.")
    ] = None,
    speed: Annotated[
        float | None,
        typer.Option(
            callback=options.check_speed,
            help="A multiple of the calls' own pace. Default: 1, or PATH in three minutes.",
        ),
    ] = None,
    density: options.Density = 1.0,
    seed: Seed = 0,
    format: reading.Format = None,
    column: reading.Columns = None,
    user: reading.User = None,
    time_format: reading.TimeFormat = None,
    decimal: reading.Decimal = None,
    encoding: reading.Encoding = "utf-8",
    config: Config = None,
) -> None:
    """Watch trust change live, in the terminal and on the page of a throwaway server."""
    require_unix("demo")
    typer.echo("Starting. The first run compiles the models, which can take a minute.", err=True)

    import asyncio
    from contextlib import ExitStack

    from rich.console import Console

    from monitor.settings import load_settings
    from replay.replayer.demo import run_demo, warm_up
    from replay.replayer.fault_digest import fault_digest
    from replay.replayer.progress import ProgressBar
    from replay.replayer.source import Selection, Source, open_source
    from replay.simulation import Simulation

    settings = load_settings(config)
    with ExitStack() as stack:
        with ProgressBar() as bar:
            if path:
                how = reading.file_options(format, column, user, time_format, decimal, encoding)
                opened = open_source(path, settings.inputs, Selection(density, seed), how, bar.move)
                source, episodes = stack.enter_context(opened), []
                speed = speed or max(1, (source.end - source.start) / DATA_SECONDS)
            else:
                simulation = Simulation("demo", seed)
                source, episodes = Source.simulated(simulation), simulation.episodes
            bar.wait("Loading the models")
            warm_up(settings)
        faults = asyncio.run(run_demo(source, speed or 1, episodes, settings, port, seconds))
    for line in fault_digest(faults):
        Console(stderr=True).print(line, soft_wrap=True)
    typer.echo(
        "Next: `trustmon replay FILE` ranks your calls; `trustmon serve` takes them live.",
        err=True,
    )
