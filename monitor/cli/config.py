"""`trustmon config`."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from monitor.cli.options import Config, Json
from monitor.cli.reading import (
    Columns,
    Decimal,
    Encoding,
    Format,
    TimeFormat,
    User,
    file_options,
    print_faults,
)
from monitor.errors import InputError, SettingsError

app = typer.Typer(name="config", help="Try the settings before they go live.", no_args_is_help=True)


@app.command()
def check(
    file: Annotated[Path | None, typer.Argument(help="The same as --config.")] = None,
    config: Config = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print the settings in force, with secrets masked.")
    ] = False,
) -> None:
    """Check the settings file and the TRUSTMON_* variables, and name what is wrong."""
    from monitor.settings import Settings, load_settings
    from monitor.settings.loading import stray_variables

    settings = load_settings(path := file or config)
    if strays := stray_variables():
        raise SettingsError("; ".join(strays))
    if settings.inputs.formats:
        from monitor.inputs.logs.catalog import log_formats

        log_formats(settings.inputs.formats)
    if settings.labels != Settings().labels:
        from monitor.engine.evidence.fuzzy import FuzzyRules

        FuzzyRules(settings.labels).report_problems()
    checked = f"{path} and the variables are" if path else "No file was given. The variables are"
    typer.echo(settings.model_dump_json(indent=2) if as_json else f"{checked} valid.")


@app.command()
def preview(
    file: Annotated[
        Path,
        typer.Argument(help="A log, exported traces or a file of calls; - for standard input."),
    ],
    limit: Annotated[int, typer.Option(min=1, help="The most rows to show.")] = 40,
    format: Format = None,
    column: Columns = None,
    user: User = None,
    time_format: TimeFormat = None,
    decimal: Decimal = None,
    encoding: Encoding = "utf-8",
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Show the groups, services and users that a file gives under the rules. A dry run."""
    from monitor.formats import plural, visible
    from monitor.inputs.files import FieldReader, scan_calls
    from monitor.inputs.summary import Summary
    from monitor.settings import load_settings

    options = file_options(format, column, user, time_format, decimal, encoding)
    reader = FieldReader(load_settings(config).inputs, options)
    summary = Summary(scan_calls(file, reader))
    rows = sorted(summary.rows(), key=lambda r: (r["group"] or "", r["service"] or "", r["user"]))
    first = [
        {k: dict(v) if k == "context" else v for k, v in call.items() if v is not None}
        for call in summary.first
    ]
    for call in first:
        if call.get("no_upstream"):
            del call["service"]
    idle = reader.mapper.idle_rules()
    if as_json:
        named = [row for row in rows if row["service"]]
        report = {
            "names": named,
            "no_upstream": _unserved(rows),
            "first_calls": first,
            "rejected": summary.rejected,
        }
        typer.echo(json.dumps(report | {"skipped": summary.skipped, "idle_rules": idle}))
    elif rows:
        _print_names([row for row in rows if row["service"]], limit)
        for group, calls in _unserved(rows).items():
            typer.echo(f"{plural(calls, 'call')} to the group {visible(group)} found no upstream.")
        typer.echo("\nThe first calls:\n" + "\n".join(map(json.dumps, first)))
    print_faults(summary, *idle)
    if not rows:
        raise InputError("the file gave no valid call")


def _unserved(rows: list[dict[str, Any]]) -> Counter[str]:
    """Each group's calls that reached no service."""
    from monitor.inputs.calls import UNGROUPED

    counts: Counter[str] = Counter()
    for row in rows:
        if not row["service"]:
            counts[row["group"] or UNGROUPED] += row["calls"]
    return counts


def _print_names(rows: list[dict[str, Any]], limit: int) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    from monitor.formats import duration, visible

    table = Table(
        *(Column(title, overflow="fold") for title in ("Group", "Service", "User")),
        *(Column(title, justify="right") for title in ("Calls", "Failed", "Median")),
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
    )
    for row in rows[:limit]:
        names = (Text(visible(row[name] or "-")) for name in ("group", "service", "user"))
        table.add_row(*names, f"{row['calls']:,}", f"{row['failures']:,}", duration(row.get("p50")))
    if len(rows) > limit:
        table.add_row("", Text(f"{len(rows) - limit:,} more", "dim"))
    Console().print(table)
