"""`trustmon evaluate prediction`, `selection`, `trust` and `robustness`, on measured calls."""

from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from monitor.cli import reading
from monitor.cli.options import Config, Seed
from replay.cli.evaluate.options import Seeds, shown

if TYPE_CHECKING:
    from replay.evaluations.report import Report

app = typer.Typer()


def _share(value: float | list[float] | None) -> float | list[float] | None:
    shares = value if isinstance(value, list) else [] if value is None else [value]
    if not all(0 < share < 1 for share in shares):
        raise typer.BadParameter("it is a share between 0 and 1, such as 0.1")
    return value


_PART, _METHODS, _PROTOCOL = "Part of the data", "Methods", "Protocol"
Data = Annotated[
    Path, typer.Argument(metavar="PATH", help="WS-DREAM, PlanetLab, or a file of calls.")
]
Objective = Annotated[
    float | None, typer.Option(metavar="SECONDS", help="The longest good call. Default: 1.")
]
Services = Annotated[
    str | None,
    typer.Option(metavar="FIRST:END", help="Only these, by position.", rich_help_panel=_PART),
]
Slices = Annotated[
    int | None, typer.Option(min=1, help="Only the first so many.", rich_help_panel=_PART)
]
SliceCalls = Annotated[
    int | None,
    typer.Option(
        min=2,
        help="Cut a log into slices of so many calls. Default: by its pairs and its length.",
        rich_help_panel=_PART,
    ),
]
Every = Annotated[
    int, typer.Option(min=1, help="Score only every so many slices.", rich_help_panel=_PART)
]
Methods = Annotated[
    list[str] | None,
    typer.Option(
        "--method",
        metavar="NAME,...",
        help="Run only these: trustmon, or a peer such as ewma.",
        rich_help_panel=_METHODS,
    ),
]
Models = Annotated[
    list[str] | None,
    typer.Option(
        "--model",
        metavar="LABEL=PACKAGE:CLASS(NAME=VALUE,...)",
        help="Add a class with TrustMonitor's observe and predict. The label and the parameters "
        "are optional, and a list of values is tuned over.",
        rich_help_panel=_METHODS,
    ),
]
Export = Annotated[
    Path | None,
    typer.Option(
        metavar="FOLDER",
        file_okay=False,
        help="Write the splits here: calls.parquet, questions.parquet and truth.parquet.",
        rich_help_panel=_METHODS,
    ),
]
Predictions = Annotated[
    list[Path] | None,
    typer.Option(
        metavar="FILE",
        exists=True,
        dir_okay=False,
        help="Add a Parquet or CSV file that answers the exported questions.",
        rich_help_panel=_METHODS,
    ),
]


def _density(default: str) -> typer.models.OptionInfo:
    return typer.Option(callback=_share, help=f"The share observed. Default: {default}.")


Density = Annotated[float | None, _density("0.1 of a dataset, 0.5 of a log")]


def _usual_density(is_matrix: bool) -> float:
    return 0.1 if is_matrix else 0.5


@app.command()
@shown
def prediction(
    path: Data,
    target: Annotated[
        Literal["response_time", "throughput"], typer.Option(help="What to predict.")
    ] = "response_time",
    density: Annotated[
        list[float] | None, _density("0.05 of dataset 1, 0.1 of the others, 0.5 of a log")
    ] = None,
    keep_timeouts: Annotated[
        bool,
        typer.Option(
            "--keep-timeouts",
            help="Learn and predict a dataset's time-outs as times.",
            rich_help_panel=_PROTOCOL,
        ),
    ] = False,
    drop_outliers: Annotated[
        float,
        typer.Option(
            min=0,
            max=0.5,
            metavar="SHARE",
            help="Do not score this share of values, which an isolation forest picks.",
            rich_help_panel=_PROTOCOL,
        ),
    ] = 0,
    score_slice: Annotated[
        int | None,
        typer.Option(
            min=0,
            help="Learn up to this slice, counted from 0, and score it alone.",
            rich_help_panel=_PROTOCOL,
        ),
    ] = None,
    services: Services = None,
    slices: Slices = None,
    slice_calls: SliceCalls = None,
    every: Every = 1,
    method: Methods = None,
    model: Models = None,
    export: Export = None,
    predictions: Predictions = None,
    format: reading.Format = None,
    column: reading.Columns = None,
    user: reading.User = None,
    time_format: reading.TimeFormat = None,
    decimal: reading.Decimal = None,
    encoding: reading.Encoding = "utf-8",
    seed: Seed = 0,
    seeds: Seeds = 3,
    config: Config = None,
) -> "Report":
    """Error in predicted response time or throughput. Repeat --density to compare several."""
    from monitor.settings import load_settings
    from replay.evaluations.scores.lineup import line_up, open_recording
    from replay.evaluations.scores.logs import Slicing
    from replay.evaluations.scores.peers import peers
    from replay.evaluations.scores.prediction import evaluate
    from replay.evaluations.scores.protocol import Protocol

    how = reading.file_options(format, column, user, time_format, decimal, encoding)
    settings = load_settings(config)
    recording = open_recording(path, settings, how, services, slices, Slicing(slice_calls))
    usual = 0.05 if recording.source == "dataset 1" else _usual_density(recording.is_matrix)
    densities, runs = sorted(set(density or [usual])), range(seed, seed + seeds)
    protocol = Protocol(keep_timeouts, drop_outliers, score_slice)
    rivals = peers(target, recording.slices, not recording.is_matrix)
    if recording.is_matrix and recording.slices == 1:
        from replay.evaluations.scores.stack import STACK

        rivals.insert(0, STACK)
    with line_up(settings, rivals, method, model, predictions, export) as field:
        return evaluate(recording, field, target, densities, runs, every, protocol)


@app.command()
@shown
def selection(
    path: Data,
    density: Density = None,
    objective: Objective = None,
    services: Services = None,
    slices: Slices = None,
    slice_calls: SliceCalls = None,
    every: Every = 1,
    method: Methods = None,
    model: Models = None,
    export: Export = None,
    predictions: Predictions = None,
    format: reading.Format = None,
    column: reading.Columns = None,
    user: reading.User = None,
    time_format: reading.TimeFormat = None,
    decimal: reading.Decimal = None,
    encoding: reading.Encoding = "utf-8",
    seed: Seed = 0,
    seeds: Seeds = 3,
    config: Config = None,
) -> "Report":
    """Bad picks from pools of services, and the calibration of personal trust."""
    from monitor.errors import SettingsError
    from monitor.settings import load_settings
    from replay.evaluations.scores.lineup import line_up, open_judged
    from replay.evaluations.scores.logs import Slicing
    from replay.evaluations.scores.peers import peers
    from replay.evaluations.scores.selection import evaluate

    how = reading.file_options(format, column, user, time_format, decimal, encoding)
    settings = load_settings(config, objectives={"response_time": objective})
    if settings.routing.services:
        raise SettingsError("picks are judged by quality alone: leave out routing.services")
    recording = open_judged(path, settings, how, services, slices, Slicing(slice_calls))
    density = density or _usual_density(recording.is_matrix)
    rivals = peers("trust", recording.slices, not recording.is_matrix)
    with line_up(settings, rivals, method, model, predictions, export) as field:
        return evaluate(recording, field, density, range(seed, seed + seeds), every)


@app.command()
@shown
def trust(
    path: Data,
    density: Density = None,
    objective: Objective = None,
    services: Services = None,
    slices: Slices = None,
    slice_calls: SliceCalls = None,
    every: Every = 1,
    format: reading.Format = None,
    column: reading.Columns = None,
    user: reading.User = None,
    time_format: reading.TimeFormat = None,
    decimal: reading.Decimal = None,
    encoding: reading.Encoding = "utf-8",
    seed: Seed = 0,
    seeds: Seeds = 3,
    config: Config = None,
) -> "Report":
    """Error and bias of shared trust, as a forecast of each service's share of good calls."""
    from monitor.settings import load_settings
    from replay.evaluations.scores.lineup import open_judged
    from replay.evaluations.scores.logs import Slicing
    from replay.evaluations.scores.shared_trust import evaluate

    how = reading.file_options(format, column, user, time_format, decimal, encoding)
    settings = load_settings(config, objectives={"response_time": objective})
    slicing = Slicing(slice_calls, calls_a_pair=20)  # a slice's good share must be more than luck
    recording = open_judged(path, settings, how, services, slices, slicing)
    density = density or _usual_density(recording.is_matrix)
    return evaluate(recording, settings, density, range(seed, seed + seeds), every)


@app.command()
@shown
def robustness(
    path: Data,
    attack: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME,...", help="Run only these, such as collusion or outage."),
    ] = None,
    density: Annotated[float | None, _density("0.2 of dataset 2, 0.5 of a log")] = None,
    objective: Objective = None,
    services: Services = None,
    slices: Slices = None,
    method: Methods = None,
    model: Models = None,
    export: Export = None,
    predictions: Predictions = None,
    format: reading.Format = None,
    column: reading.Columns = None,
    user: reading.User = None,
    time_format: reading.TimeFormat = None,
    decimal: reading.Decimal = None,
    encoding: reading.Encoding = "utf-8",
    seed: Seed = 0,
    seeds: Seeds = 3,
    config: Config = None,
) -> "Report":
    """How far dishonest reporters move trust, and whether real outages still show."""
    from monitor.settings import load_settings
    from replay.evaluations.scores.attacks import ATTACKS, HONEST_SLICES, OUTAGES
    from replay.evaluations.scores.lineup import line_up, open_judged, pick
    from replay.evaluations.scores.logs import Slicing
    from replay.evaluations.scores.peers import SLOW, peers
    from replay.evaluations.scores.robustness import evaluate

    attacks = pick(attack, [*ATTACKS, *OUTAGES], "attack")
    how = reading.file_options(format, column, user, time_format, decimal, encoding)
    settings = load_settings(config, objectives={"response_time": objective})
    halves = Slicing(calls_a_pair=inf, fewest=2 * HONEST_SLICES)
    recording = open_judged(path, settings, how, services, slices, halves)
    density = density or (0.2 if recording.is_matrix else 0.5)
    rivals = peers("trust", recording.slices, not recording.is_matrix)
    rivals = [peer for peer in rivals if method or peer.name not in SLOW]  # a seed has 14 trials
    with line_up(settings, rivals, method, model, predictions, export) as field:
        return evaluate(recording, field, density, range(seed, seed + seeds), attacks)
