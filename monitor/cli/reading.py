"""Options of the commands that read a file of calls."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from monitor.errors import SettingsError, UnavailableError
from monitor.inputs.file_options import FileFormat, FileOptions
from monitor.inputs.remote import Remote

if TYPE_CHECKING:
    from monitor.inputs.summary import Summary


def _option(name: str, metavar: str | None, help: str) -> Any:
    return typer.Option(name, metavar=metavar, help=help, rich_help_panel="Reading a file")


Format = Annotated[
    str | None,
    _option(
        "--format",
        "NAME",
        f"{', '.join(FileFormat)} or a log format, such as envoy. Unset: told from the content.",
    ),
]
Columns = Annotated[
    list[str] | None,
    _option(
        "--column",
        "FIELD=HEADER",
        "Read a column as a field: duration_ms=Elapsed, service=2 or ignore=Notes. Repeatable.",
    ),
]
User = Annotated[str | None, _option("--user", "NAME", "The user of calls that name none.")]
TimeFormat = Annotated[
    str | None, _option("--time-format", "FORMAT", "How times are spelled: '%d/%m/%Y %H:%M'.")
]
Decimal = Annotated[str | None, _option("--decimal", "MARK", "A CSV file's decimal mark: . or ,")]
Encoding = Annotated[str, _option("--encoding", "NAME", "The text's encoding, such as cp1252.")]
Source = Annotated[
    str,
    typer.Argument(
        help="A file of calls, a log, or a server's URL, with any read token in TRUSTMON_TOKEN."
    ),
]


def is_server(source: str) -> bool:
    """Tell a URL or HOST:PORT from a file's name."""
    return "://" in source or bool(
        re.fullmatch(r"[^/]+:\d+/?", source) and not Path(source).exists()
    )


def ask(server: Remote, path: str, expected: str) -> dict[str, Any]:
    """Put a query to a `Source` that is a server, whose answer must have the key `expected`."""
    try:
        answer = server.get(path)
    except UnavailableError as error:
        advice = "start `trustmon serve`, or give another URL or a file of calls"
        raise UnavailableError(f"{error}; {advice}") from None
    if expected not in answer:
        raise UnavailableError(f"{server.url} gave no {expected}; is that a trustmon server?")
    return answer


def file_options(
    format: str | None = None,
    columns: list[str] | None = None,
    user: str | None = None,
    time_format: str | None = None,
    decimal: str | None = None,
    encoding: str = "utf-8",
) -> FileOptions:
    """Gather the options as they were typed."""
    headers, ignored = {}, []
    for choice in columns or ():
        name, _, header = choice.partition("=")
        if not header:
            raise SettingsError(
                f"--column takes FIELD=HEADER, such as service=Host, not {choice!r}"
            )
        if name.strip() == "ignore":
            ignored.append(header)
        else:
            headers[name.strip()] = header
    return FileOptions(format, headers, user, time_format, decimal, encoding, tuple(ignored))


def print_faults(summary: "Summary", *notes: str) -> None:
    """Tell on standard error what was rejected, skipped or doubted."""
    from monitor.formats import plural, skipped_lines, visible

    lines = [f"Rejected {plural(summary.rejected, 'row')}:"] if summary.rejected else []
    lines += [f"  {fault.place}: {fault.message}" for fault in summary.examples]
    lines += skipped_lines(summary.skipped)
    lines += [f"Warning: {warning}" for warning in (*summary.warnings, *notes)]
    for line in lines:
        typer.echo(visible(line), err=True)
