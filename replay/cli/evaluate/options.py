"""Options that several evaluations share."""

import inspect
import os
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from monitor.cli.options import Json

if TYPE_CHECKING:
    from replay.evaluations.report import Report

PLOT_FORMATS = ("png", "pdf", "svg")
_RESULTS = "Results"

Seeds = Annotated[
    int, typer.Option("--seeds", min=1, help="How many runs, with seeds counting up from --seed.")
]


def _writable(folder: Path | None) -> Path | None:
    """Fail before the evaluation, not after it."""
    if folder:
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise typer.BadParameter(f"you cannot write in {nearest}")
    return folder


def _formats(given: list[str] | None) -> list[str]:
    names = [name.strip(" .").lower() for listed in given or () for name in listed.split(",")]
    if not set(names) <= set(PLOT_FORMATS):
        raise typer.BadParameter(f"choose from {', '.join(PLOT_FORMATS)}")
    return names


def _folder(words: str) -> Any:
    return typer.Option(
        metavar="FOLDER", file_okay=False, callback=_writable, help=words, rich_help_panel=_RESULTS
    )


def _outputs(
    as_json: Json = False,
    plots: Annotated[Path | None, _folder("Save the figures here.")] = None,
    plot_format: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME,...",
            callback=_formats,
            help="png, pdf or svg. Default: png.",
            rich_help_panel=_RESULTS,
        ),
    ] = None,
    tables: Annotated[Path | None, _folder("Save the tables here, as CSV and LaTeX.")] = None,
) -> None:
    """Only its signature is used."""


def shown(evaluation: Callable[..., "Report"]) -> Callable[..., None]:
    """Make a command of an evaluation, with the options that say where its report goes."""

    @wraps(evaluation, assigned=("__name__", "__doc__"))
    def command(
        as_json: bool,
        plots: Path | None,
        plot_format: list[str] | None,
        tables: Path | None,
        **own: Any,
    ) -> None:
        if plot_format and not plots:
            raise typer.BadParameter("add --plots FOLDER", param_hint="'--plot-format'")
        with redirect_stdout(sys.stderr):  # what an entered model prints must not spoil the JSON
            report = evaluation(**own)
        report.show(as_json, plots, plot_format or ["png"], tables)

    parameters = [
        p for each in (evaluation, _outputs) for p in inspect.signature(each).parameters.values()
    ]
    vars(command)["__signature__"] = inspect.Signature(parameters)
    command.__annotations__ = {p.name: p.annotation for p in parameters}
    return command
