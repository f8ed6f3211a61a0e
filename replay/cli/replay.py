"""`trustmon replay`."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.cli import reading
from monitor.cli.options import Config, Json, Kafka, Seed, Topic
from monitor.cli.outputs import keep_apart
from replay.cli import options

app = typer.Typer()


@app.command()
def replay(
    path: Annotated[
        Path,
        typer.Argument(
            metavar="PATH",
            help="A WS-DREAM folder or zip, a file of calls or an access log; - is standard input.",
        ),
    ],
    density: options.Density = 1.0,
    slices: options.Slices = None,
    users: options.Users = None,
    services: options.Services = None,
    seed: Seed = 0,
    to: options.To = None,
    kafka: Kafka = None,
    topic: Topic = None,
    speed: options.Speed = None,
    top: options.Top = 10,
    method: options.Method = None,
    csv: options.Csv = None,
    report: options.Report = None,
    notify: options.Notify = False,
    format: reading.Format = None,
    column: reading.Columns = None,
    user: reading.User = None,
    time_format: reading.TimeFormat = None,
    decimal: reading.Decimal = None,
    encoding: reading.Encoding = "utf-8",
    as_json: Json = False,
    config: Config = None,
) -> None:
    """Rank the services in recorded calls, or stream the calls to a server or to Kafka."""
    from monitor.settings import load_settings
    from replay.replayer.job import Destination, Job, Results
    from replay.replayer.player import Player
    from replay.replayer.progress import ProgressBar
    from replay.replayer.source import Selection, open_source

    keep_apart(path, config, csv, report)
    settings = load_settings(config, cluster={"kafka": kafka, "topic": topic})
    destination = Destination(to, kafka=bool(kafka or topic))
    job = Job(
        path.absolute().name, settings, destination, Results(top, method, csv, report, notify)
    )
    selection = Selection(density, seed, {"slices": slices, "users": users, "services": services})
    how = reading.file_options(format, column, user, time_format, decimal, encoding)
    with (
        ProgressBar() as bar,
        open_source(path, settings.inputs, selection, how, bar.move) as source,
    ):
        job.play(Player(source, speed, destination.live), bar)
    job.present(as_json)
