"""`trustmon simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.cli import reading
from monitor.cli.options import Config, Json, Kafka, Seed, Topic
from monitor.cli.outputs import keep_apart
from replay.cli import options

app = typer.Typer()

Into = Annotated[
    Path | None,
    typer.Option(
        metavar="PATH",
        help="Work the incidents into WS-DREAM or a file of calls, instead of a synthetic fleet.",
        rich_help_panel=options.CHOOSING,
    ),
]
Out = Annotated[
    Path | None,
    options.output_file("--out", "Write the calls: .csv, .jsonl or .parquet.", options.SENDING),
]
Truth = Annotated[
    Path | None,
    options.output_file("--truth", "Write the ground truth as JSON. Default: beside --out."),
]


@app.command()
def simulate(
    scenario: Annotated[
        str | None,
        typer.Argument(
            metavar="SCENARIO", help="A name or a TOML file. Without it, list the names."
        ),
    ] = None,
    show: Annotated[bool, typer.Option("--show", help="Print its TOML, to copy and edit.")] = False,
    into: Into = None,
    density: options.Density = 1.0,
    slices: options.Slices = None,
    users: options.Users = None,
    services: options.Services = None,
    seed: Seed = 0,
    out: Out = None,
    to: options.To = None,
    kafka: Kafka = None,
    topic: Topic = None,
    speed: options.Speed = None,
    truth: Truth = None,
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
    """Play an incident or an attack, and show what the monitor makes of it.

    Or send the calls to a file, a server or Kafka.
    """
    from replay.simulation.scenario import built_in, find_scenario, load_scenario

    if not scenario:
        for name in built_in():
            print(f"{name:19}{load_scenario(name).description}")
        return
    script = load_scenario(scenario)
    if show:
        print(find_scenario(scenario).read_text("utf-8-sig"), end="")
        return

    from contextlib import ExitStack

    from monitor.settings import load_settings
    from replay.replayer.job import Destination, Job, Results
    from replay.replayer.player import Player
    from replay.replayer.progress import ProgressBar
    from replay.replayer.source import Selection, Source, open_source
    from replay.replayer.truth import GroundTruth
    from replay.simulation import Simulation, schedule

    if not into and (density != 1 or slices or users or services):
        raise typer.BadParameter("choosing calls needs --into; size a fleet in its TOML (--show)")
    truth = truth or (out.with_suffix(".truth.json") if out else None)
    keep_apart(find_scenario(scenario), into, config, out, truth, csv, report)
    settings = load_settings(config, cluster={"kafka": kafka, "topic": topic})
    destination = Destination(to, bool(kafka or topic), out)
    job = Job(scenario, settings, destination, Results(top, method, csv, report, notify))
    with ProgressBar() as bar, ExitStack() as stack:
        if into:
            parts = {"slices": slices, "users": users, "services": services}
            how = reading.file_options(format, column, user, time_format, decimal, encoding)
            real = stack.enter_context(
                open_source(into, settings.inputs, Selection(density, seed, parts), how, bar.move)
            )
            episodes, fleet = schedule(script, real.survey(script.incidents), seed), None
            source = real.suffering(episodes, seed)
        else:
            simulation = Simulation(script, seed)
            episodes, fleet = simulation.episodes, simulation.fleet
            source = Source.simulated(simulation)
        player = Player(source, speed, destination.live)
        facts = GroundTruth(seed, episodes, fleet, player.shift)
        if truth and not out:
            facts.write(truth)  # first, so that it is there while a long stream runs
        job.play(player, bar)
        if truth and out:
            facts.write(truth)
    job.present(as_json, {"truth": facts.document()}, [*facts.lines(truth)])
