"""Match a file's headers to the fields of a call, whatever their case and punctuation."""

from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from shlex import quote

from monitor.errors import InputError, SettingsError
from monitor.inputs.calls import CONTEXT_PREFIX
from monitor.inputs.file_options import FileOptions
from monitor.inputs.files.needs import Need, OptionsNeededError
from monitor.inputs.names import BY_BARE_NAME, FIELDS, SYNONYMS, bare, is_field
from monitor.inputs.units import quantity

IN_EVERY_CALL = ("service", "time", "response_time")

# The words in a header that suggest a field, the likeliest first.
_SERVICES = "service host endpoint provider upstream target server url model monitor label name"
_DURATIONS = "duration latency elapsed responsetime rtt rt took"
_TIMES = "timestamp date ts created started checked when"


def check_choices(chosen: Mapping[str, str]) -> None:
    """Refuse a `--column` for a field that calls do not have."""
    for name in chosen:
        if not is_field(name):
            nearest = get_close_matches(name, sorted(FIELDS), 1, 0)[0]
            raise SettingsError(f"--column: there is no field {name!r}; did you mean {nearest}?")


def match_headers(headers: Iterable[str], options: FileOptions) -> dict[str, list[str]]:
    """List the headers for each field. A chosen header replaces the field in every spelling."""
    chosen = options.columns
    taken = set(map(bare, [*chosen.values(), *options.ignored]))
    replaced = set(map(quantity, chosen))
    exact: dict[str, list[str]] = {}
    similar: dict[str, list[str]] = {}
    for header in headers:
        key = bare(header)
        if key in taken:
            for name, wanted in chosen.items():
                if bare(wanted) == key:
                    exact.setdefault(name, []).append(header)
            continue
        is_context = header.strip().lower().startswith(CONTEXT_PREFIX)
        name = (
            CONTEXT_PREFIX + header.strip()[len(CONTEXT_PREFIX) :]
            if is_context
            else BY_BARE_NAME.get(key, "")
        )
        matches, name = (exact, name) if name else (similar, SYNONYMS.get(key, ""))
        if name and quantity(name) not in replaced:
            matches.setdefault(name, []).append(header)
    return similar | exact


def table_columns(headers: list[str], options: FileOptions) -> dict[str, int]:
    """Find each field's column in a table, or say why the table cannot hold calls."""
    positions = {
        name: int(choice) - 1
        for name, choice in options.columns.items()
        if is_position(choice, len(headers)) and choice not in headers
    }
    rest = [header for index, header in enumerate(headers) if index not in positions.values()]
    matches = match_headers(rest, options)
    for name, found in matches.items():
        if len(found) > 1:
            raise InputError(f"the columns {found} could each be {name}: rename one")
    positions |= {name: headers.index(found[0]) for name, found in matches.items()}
    require_fields({name: headers[at] for name, at in positions.items()}, headers, options)
    return positions


def is_position(choice: str, width: int) -> bool:
    """Tell whether a `--column` counts to one of a table's columns, from 1."""
    return choice.isascii() and choice.isdecimal() and 0 < int(choice[:9]) <= width


def require_fields(
    found: Mapping[str, str], headers: Collection[str], options: FileOptions
) -> None:
    """Name the options that would supply all that a file lacks, given its fields' headers."""
    needs = [
        Need(f"--column {name}: there is no column {header!r}")
        for name, header in options.columns.items()
        if name not in found
    ]
    given = set(map(quantity, [*found, *options.columns]))
    unread = unread_headers(headers, found.values(), options)
    duration = _likeliest(unread, _DURATIONS)
    if "service" not in given:
        header = _likeliest([each for each in unread if each != duration], _SERVICES)
        stand_in = header or next(iter(unread), None)
        needs.append(
            Need(
                f"no column is named service: pass --column {_choice('service', header)}",
                {"columns": {"service": stand_in}} if stand_in else {},
            )
        )
    if "response_time" not in given:
        seconds, milliseconds = (_choice(f"response_time_{u}", duration) for u in ("s", "ms"))
        needs.append(
            Need(
                f"no column holds a response time in a known unit: pass --column {seconds} for "
                f"seconds or --column {milliseconds} for milliseconds",
                {"columns": {"response_time_ms": duration}} if duration else {},
            )
        )
    if needs and "time" not in given and (header := _likeliest(unread, _TIMES)):
        message = f"no column is named time: pass --column {_choice('time', header)}"
        needs.append(Need(message, {"columns": {"time": header}}))
    if needs:
        raise OptionsNeededError(needs, f"the columns are {listed(headers)}")


def unread_headers(headers: Iterable[str], used: Iterable[str], options: FileOptions) -> list[str]:
    """List the headers that no field has, and that no option says to ignore."""
    known = {"", *map(bare, options.ignored)}
    return sorted({header for header in headers if bare(header) not in known} - set(used))


def ignored(unread: Collection[str]) -> tuple[str, ...]:
    """Warn of unread columns, since one of them may be where the failures are."""
    return (
        (f"ignored the columns {listed(unread)}; --column reads one as a field",) if unread else ()
    )


def listed(headers: Collection[str]) -> str:
    """Quote the first headers."""
    shown = ", ".join(repr(header[:60]) for header in list(headers)[:20])
    return f"{shown} and {len(headers) - 20} more" if len(headers) > 20 else shown


def _likeliest(headers: Collection[str], words: str) -> str | None:
    def suggests(word: str, header: str) -> bool:
        return word == bare(header) or (len(word) > 3 and word in bare(header))

    return next((h for word in words.split() for h in headers if suggests(word, h)), None)


def _choice(field: str, header: str | None) -> str:
    return quote(f"{field}={header or 'HEADER'}")
