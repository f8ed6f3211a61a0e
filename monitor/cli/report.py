"""`trustmon report`."""

import json
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import urlencode

import typer

from monitor.atomic import replacing
from monitor.cli import reading
from monitor.cli.learning import learn_file
from monitor.cli.options import Config, Json
from monitor.cli.outputs import keep_apart
from monitor.errors import SettingsError
from monitor.formats import visible
from monitor.inputs.remote import DEFAULT_URL, Remote

if TYPE_CHECKING:
    from monitor.serve.period.wording import Summary

app = typer.Typer()

STANDARD_OUTPUT = Path("-")


def _option(name: str, metavar: str, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help)


@app.command()
def report(
    source: reading.Source = DEFAULT_URL,
    start: Annotated[
        str | None,
        _option("--from", "TIME", "Such as 2030-01-31, '2030-01-31 22:00', yesterday or 7d."),
    ] = None,
    end: Annotated[
        str | None, _option("--to", "TIME", "The end, which is excluded. Unset: the latest calls.")
    ] = None,
    period: Annotated[
        str | None, _option("--period", "NAME", "Or all of one: 2030-01, 'last month', yesterday.")
    ] = None,
    zone: Annotated[
        str, _option("--tz", "ZONE", "The zone of these times and the report's: Europe/Berlin.")
    ] = "UTC",
    group: Annotated[str | None, _option("--group", "NAME", "Only this group.")] = None,
    service: Annotated[
        list[str] | None, _option("--service", "NAME", "Only this one, or 'acme-*'. Repeatable.")
    ] = None,
    top: Annotated[int, typer.Option(min=0, help="The rows of each table; 0 shows all.")] = 50,
    csv: Annotated[
        Path | None, _option("--csv", "FILE", "Write a row for each service; - prints them.")
    ] = None,
    html: Annotated[
        Path | None, _option("--html", "FILE", "Write one file that is fit to send to a vendor.")
    ] = None,
    as_json: Json = False,
    format: reading.Format = None,
    column: reading.Columns = None,
    user: reading.User = None,
    time_format: reading.TimeFormat = None,
    decimal: reading.Decimal = None,
    encoding: reading.Encoding = "utf-8",
    config: Config = None,
) -> None:
    """Report each service's availability, speed, incidents and error budget over a period."""
    from monitor.inputs.moments import read_range, read_zone

    if period and (start or end):
        raise SettingsError("give --period, or --from and --to, but not both")
    since, until = read_range(period or start, period or end, zone, time.time())
    _check_outputs(as_json, csv, html, inputs=[Path(source), config])
    if reading.is_server(source):
        query = {"from": since, "to": until, "group": group, "service": service}
        given = {name: value for name, value in query.items() if value is not None}
        path = urlencode(given | {"charts": str(bool(html)).lower()}, doseq=True, errors="replace")
        document = reading.ask(Remote(source), f"/v1/report?{path}", "incidents")
        if document["stale"]:
            typer.echo(f"Warning: {visible(document['stale'])}", err=True)
    else:
        from monitor.views.report import report as build

        options = reading.file_options(format, column, user, time_format, decimal, encoding)
        monitor = learn_file(Path(source), config, options)
        document = build([monitor], since, until, group, service or (), charts=bool(html))

    from monitor.serve.period.wording import Summary

    summary = Summary(document, read_zone(zone))
    if csv or html:  # it loads the engine, which takes longer than a server does to answer
        from monitor.serve.period import files
    if csv:
        _write(csv, files.csv(summary.services, summary.zone))
    if html:
        _write(html, files.html(summary).encode())
    if as_json:
        print(json.dumps(document))
    elif STANDARD_OUTPUT not in (csv, html):
        _print(summary, top)
    if summary.services and any(
        asked is not None and abs(asked - got) >= 60
        for asked, got in ((since, summary.start), (until, summary.end))
    ):
        note = "history that old is kept by the hour or the day, or is gone"
        typer.echo(f"Warning: the report covers {summary.period}: {note}", err=True)


def _check_outputs(as_json: bool, *paths: Path | None, inputs: list[Path | None]) -> None:
    outputs = [path for path in paths if path]
    if as_json + outputs.count(STANDARD_OUTPUT) > 1:
        raise SettingsError("only one of --json, --csv and --html can be printed: name a file")
    keep_apart(*inputs, *(path for path in outputs if path != STANDARD_OUTPUT))


def _write(path: Path, content: bytes) -> None:
    if path == STANDARD_OUTPUT:
        sys.stdout.buffer.write(content)
        return
    try:
        with replacing(path) as file:
            file.write(content)
    except OSError as error:
        raise SettingsError(f"cannot write {path}: {error.strerror}") from None


def _print(summary: "Summary", top: int) -> None:
    from rich.console import Console
    from rich.text import Text

    from monitor.serve.period.terminal import describe

    console = Console(highlight=False, width=None if sys.stdout.isatty() else 160)
    for part in describe(summary, top):
        console.print(part, soft_wrap=isinstance(part, Text))
