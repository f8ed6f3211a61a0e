"""Find a CSV file's header row and separator, or that it has no header."""

import csv
import re
from collections.abc import Callable
from typing import NamedTuple

from monitor.errors import InputError
from monitor.inputs.columns import truths
from monitor.inputs.file_options import FileOptions
from monitor.inputs.files.headers import is_position, listed, match_headers
from monitor.inputs.files.needs import Need, OptionsNeededError
from monitor.inputs.names import bare
from monitor.inputs.units import quantity

SEPARATORS = ",;\t|"
TITLE_LINES = 100
_NUMBER = re.compile(r"-?\d+([.,]\d+)?")
_TIME = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{1,4}\b.*|\d{4}-\d\d-\d\dT.*|1\d{9}(\.\d+)?")


class HeaderRow(NamedTuple):
    line: int
    """Its number, from 1. The rows come after it."""
    separator: str
    headers: list[str]


def find_header(lines: list[bytes], options: FileOptions) -> HeaderRow:
    """Find the header of a file of calls. With none, columns are named by their positions."""
    rows = _candidates(lines)
    best = _best(rows, lambda cells: 0 if _is_data(cells) else len(match_headers(cells, options)))
    if match_headers(best.headers, options) and not _is_data(best.headers):
        return best
    named = [row for row in rows if _names_a_service(row.headers, options)]
    if named or not _is_data(best.headers):
        return _best(named, len) if named else best
    width = len(best.headers)
    given = {quantity(name) for name, at in options.columns.items() if is_position(at, width)}
    if not given >= {"service", "response_time"}:
        raise OptionsNeededError([_positions(best.headers)], f"it begins {listed(best.headers)}")
    return best._replace(line=best.line - 1, headers=[str(at + 1) for at in range(width)])


def find_declared_header(lines: list[bytes], columns: tuple[str, ...]) -> HeaderRow:
    """Find the header of a log that is CSV."""
    wanted = set(map(bare, columns))
    best = _best(_candidates(lines), lambda cells: len(wanted.intersection(map(bare, cells))))
    if 2 * len(wanted.intersection(map(bare, best.headers))) <= len(wanted):
        raise InputError(f"it has no header row with {listed(columns)}")
    return best


def _candidates(lines: list[bytes]) -> list[HeaderRow]:
    texts = [line[:65536].decode(errors="replace").rstrip("\r") for line in lines[:TITLE_LINES]]
    return [
        HeaderRow(number, mark, next(csv.reader([text], delimiter=mark, skipinitialspace=True)))
        for number, text in enumerate(texts, 1)
        for mark in SEPARATORS
    ]


def _best(rows: list[HeaderRow], merit: Callable[[list[str]], int]) -> HeaderRow:
    """Take the first row with the most merit, and then the most cells that are not all empty."""
    return max(
        rows, key=lambda row: (merit(row.headers[:1000]), any(row.headers) * len(row.headers))
    )


def _is_data(cells: list[str]) -> bool:
    """A row with a number or a date is data, unless it counts from 0 as pandas' headers do."""
    counts = cells == [str(at) for at in range(len(cells))]
    stripped = map(str.strip, cells)
    return not counts and any(_NUMBER.fullmatch(c) or _TIME.fullmatch(c) for c in stripped)


def _names_a_service(cells: list[str], options: FileOptions) -> bool:
    """This makes a header even of a row that has a year or a number among its names."""
    found = match_headers(cells[:1000], options).get("service", ())
    return any(not header.strip().isdecimal() for header in found)


def _positions(cells: list[str]) -> Need:
    fields: dict[str, int] = {}
    for position, cell in enumerate(map(str.strip, cells), 1):
        if _TIME.fullmatch(cell):
            fields.setdefault("time", position)
        elif _NUMBER.fullmatch(cell):
            is_status = re.fullmatch(r"20[014]|30[124]|40[0134]|429|50[0234]", cell)
            fields.setdefault("status" if is_status else "response_time_s", position)
        elif cell:
            fields.setdefault("ok" if truths([cell])[0] >= 0 else "service", position)
    example = " ".join(f"--column {name}={position}" for name, position in fields.items())
    return Need(
        "it has no header row, so name at least the service and the response time (in _s or _ms) "
        f"by position, as in {example}",
        {"columns": {name: str(position) for name, position in fields.items()}},
    )
