"""Match a file's headers to the fields of a call, whatever their case and punctuation."""

from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches

from monitor.errors import InputError, SettingsError
from monitor.inputs.calls import CONTEXT_PREFIX
from monitor.inputs.names import BY_BARE_NAME, FIELDS, SYNONYMS, bare, is_field
from monitor.inputs.units import SPELLINGS

_UNITLESS = ("duration", "latency", "elapsed", "rt", "rtt")


def check_choices(chosen: Mapping[str, str]) -> None:
    """Refuse a `--column` for a field that calls do not have."""
    for name in chosen:
        if not is_field(name):
            nearest = get_close_matches(name, sorted(FIELDS), 1, 0)[0]
            raise SettingsError(f"--column: there is no field {name!r}; did you mean {nearest}?")


def match_headers(headers: Iterable[str], chosen: Mapping[str, str]) -> dict[str, list[str]]:
    """List the headers for each field. A chosen header replaces the field in every spelling."""
    taken = {bare(header) for header in chosen.values()}
    replaced = {name for names in SPELLINGS.values() if names.keys() & chosen for name in names}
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
        if name and name not in chosen and name not in replaced:
            matches.setdefault(name, []).append(header)
    return similar | exact


def table_columns(headers: list[str], chosen: Mapping[str, str]) -> dict[str, int]:
    """Find each field's column in a table, or say why the table cannot hold calls."""
    matches = match_headers(headers, chosen)
    for name, found in matches.items():
        if len(found) > 1:
            raise InputError(f"the columns {found} could each be {name}: rename one")
    require_fields(matches, headers, chosen)
    return {name: headers.index(found[0]) for name, found in matches.items()}


def require_fields(
    fields: Collection[str], headers: Collection[str], chosen: Mapping[str, str]
) -> None:
    """Name the option that would supply a field that a file cannot do without."""
    present = f"the columns are {listed(headers)}"
    for name, header in chosen.items():
        if name not in fields:
            raise InputError(f"--column {name}: there is no column {header!r}; {present}")
    if "service" not in fields:
        raise InputError(f"no column is named service: pass --column service=HEADER; {present}")
    if SPELLINGS["response_time"].keys().isdisjoint(fields):
        header = next((header for header in headers if bare(header) in _UNITLESS), "HEADER")
        raise InputError(
            f"no column holds a response time in a known unit: pass --column response_time_s="
            f"{header} for seconds or --column response_time_ms={header} for milliseconds; "
            f"{present}"
        )


def ignored(headers: Iterable[str], used: Iterable[str]) -> tuple[str, ...]:
    """Warn of unread columns, since one of them may be where the failures are."""
    unread = sorted({header for header in headers if header.strip()} - set(used))
    return (
        (f"ignored the columns {listed(unread)}; --column reads one as a field",) if unread else ()
    )


def listed(headers: Collection[str]) -> str:
    """Quote the first headers."""
    shown = ", ".join(repr(header[:60]) for header in list(headers)[:20])
    return f"{shown} and {len(headers) - 20} more" if len(headers) > 20 else shown
