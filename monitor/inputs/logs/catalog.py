"""The log formats that can be read: those in `formats/`, and those of the settings."""

import tomllib
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from monitor.errors import SettingsError
from monitor.inputs.file_options import FileFormat
from monitor.inputs.logs.attempts import LATER
from monitor.inputs.names import FIELDS, is_field
from monitor.inputs.units import START_TIME, quantity
from monitor.settings.log_formats import Case, Choices, LogFormat
from monitor.settings.templates import PLACEHOLDER

LOG_FORMAT = """\
log_format trustmon escape=json
    '{"msec":"$msec","host":"$host","request_method":"$request_method","uri":"$uri",'
    '"status":"$status","proxy_host":"$proxy_host",'
    '"upstream_addr":"$upstream_addr","upstream_status":"$upstream_status",'
    '"upstream_response_time":"$upstream_response_time",'
    '"upstream_response_length":"$upstream_response_length"}';
access_log /var/log/nginx/trustmon.log trustmon;"""
"""What nginx must be told, since its own default names no upstream server."""

_ONLY_IN_LOGS = ("method", "path", "grpc_status", *START_TIME)


def log_formats(own: Mapping[str, LogFormat]) -> dict[str, LogFormat]:
    """Give each format with all that it inherits, in the order in which to try them."""
    formats = _completed(own, _built_in())
    for name, format in formats.items():
        if problem := _problem(name, format):
            raise SettingsError(f"inputs.formats.{name}: {problem}")
    known = formats | {name: f for name, f in _built_in().items() if name not in formats}
    return {name: format for name, format in known.items() if _reads_lines(format)}


def with_columns(format: LogFormat, chosen: Mapping[str, str]) -> LogFormat:
    """Read the call's fields that `--column` names from those fields of a line, and no others."""
    first = Case.model_construct(call={name: (f"{{{key}}}",) for name, key in chosen.items()})
    cases = [case.model_copy(update={"call": _without(case.call, chosen)}) for case in format.cases]
    return format.model_copy(
        update={"call": _without(format.call, chosen), "cases": (first, *cases)}
    )


def call_fields(format: LogFormat) -> set[str]:
    """List the fields of a call that some line may set."""
    return set(format.call).union(*(case.call for case in format.cases))


def line_fields(format: LogFormat) -> set[str]:
    """List the fields that the format reads from a line."""
    calls = [format.call, *(case.call for case in format.cases)]
    templates = " ".join(each for call in calls for choices in call.values() for each in choices)
    named = {*PLACEHOLDER.findall(templates), *format.remember.values()}
    return named.union(*(case.match for case in format.cases))


def source_fields(format: LogFormat, others: Iterable[str]) -> set[str]:
    """List every name under which a line may hold what the format reads, or one of `others`."""
    listing = format.attempts.fields if format.attempts else ()
    return line_fields(format).union(others, format.keys, listing, *format.aliases.values())


@cache
def _built_in() -> dict[str, LogFormat]:
    files = sorted(Path(__file__).with_name("formats").glob("*.toml"))
    return _completed({f.stem: LogFormat(**tomllib.loads(f.read_text())) for f in files}, {})


def _completed(
    declared: Mapping[str, LogFormat], older: Mapping[str, LogFormat]
) -> dict[str, LogFormat]:
    def complete(name: str, seen: tuple[str, ...]) -> LogFormat:
        format = declared[name]
        if (base := format.extends) is None:
            return format
        if base in declared and base not in seen:
            return _extended(complete(base, (*seen, base)), format)
        if base not in older:
            raise SettingsError(
                f"inputs.formats.{name}: it cannot extend {base!r}; choose from {', '.join(older)}"
            )
        return _extended(older[base], format)

    return {name: complete(name, (name,)) for name in declared}


def _extended(base: LogFormat, format: LogFormat) -> LogFormat:
    return format.model_copy(
        update={
            "aliases": base.aliases | format.aliases,
            "remember": base.remember | format.remember,
            "time_format": format.time_format or base.time_format,
            "attempts": format.attempts or base.attempts,
            "call": _without(base.call, format.call) | format.call,
            "cases": format.cases + base.cases,
        }
    )


def _without(call: Mapping[str, Choices], fields: Iterable[str]) -> dict[str, Choices]:
    """Leave out the templates for some fields, in any of their spellings."""
    replaced = set(map(quantity, fields))
    return {name: value for name, value in call.items() if quantity(name) not in replaced}


def _reads_lines(format: LogFormat) -> bool:
    return bool(format.pattern or format.keys or format.columns)


def _problem(name: str, format: LogFormat) -> str | None:
    fields = call_fields(format)
    if name in tuple(FileFormat):
        return "that name is taken"
    if not _reads_lines(format):
        return "it needs a pattern, keys or columns"
    if format.columns and (format.pattern or format.keys):
        return "a format with columns can have no pattern and no keys"
    for field in sorted(fields):
        if not is_field(field) and field not in _ONLY_IN_LOGS:
            nearest = get_close_matches(field, [*sorted(FIELDS), *_ONLY_IN_LOGS], 1, 0)[0]
            return f"a call has no field {field!r}; did you mean {nearest}?"
    if "service" not in fields or "response_time" not in map(quantity, fields):
        return "its call needs a service, and a response time such as response_time_ms"
    if format.pattern and not format.keys and not format.extends:
        patterns = [format.pattern, *(p for case in format.cases for p in case.match.values())]
        known = {LATER, *format.aliases}.union(*(p.groupindex for p in patterns))
        if unknown := sorted(line_fields(format) - known):
            return f"its pattern has no group named {unknown[0]}"
    return None
