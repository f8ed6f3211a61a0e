"""The query string of each route."""

import time
from contextlib import suppress
from functools import cache
from typing import Annotated, Literal, TypeVar, get_origin

import msgspec
from aiohttp import web

from monitor.errors import InputError
from monitor.inputs.calls import DEFAULT_USER
from monitor.inputs.moments import read_range

Name = Annotated[str, msgspec.Meta(min_length=1)]
Limit = Annotated[int, msgspec.Meta(ge=0, le=10**9)]


class Parameters(msgspec.Struct, forbid_unknown_fields=True):
    """A misspelt parameter is refused, since ignoring it would answer another question."""


class ServicesParameters(Parameters):
    group: Name | None = None
    service: Name | None = None
    user: Name | None = None
    method: Name | None = None
    history: bool = False
    limit: Limit | None = None


class OperationsParameters(Parameters):
    service: Name | None = None
    group: Name | None = None
    limit: Limit | None = None


class UsersParameters(Parameters):
    user: Name | None = None
    limit: Limit | None = None


class CallersParameters(Parameters):
    service: Name | None = None
    user: Name | None = None
    limit: Limit | None = None


class AlertsParameters(Parameters):
    firing: bool = False
    kind: Name | None = None
    subject: Name | None = None
    limit: Limit | None = None


class PredictParameters(Parameters):
    service: list[Name]
    user: list[Name] = msgspec.field(default_factory=lambda: [DEFAULT_USER])


class ChooseParameters(Parameters):
    group: Name
    user: Name | None = None


class PeriodParameters(Parameters, rename={"start": "from", "end": "to"}, kw_only=True):
    start: str | None = None
    end: str | None = None
    tz: str | None = None

    def period(self) -> tuple[float | None, float | None]:
        """Unix seconds for each end that is given. Looking up a zone reads the disk."""
        return read_range(_seconds(self.start), _seconds(self.end), self.tz, time.time())


class ExplainParameters(PeriodParameters):
    service: Name
    user: Name | None = None
    given: list[str] = []
    prefer: list[str] = []


class HistoryParameters(PeriodParameters):
    service: Name
    step: str | None = None


class ReportParameters(PeriodParameters):
    group: Name | None = None
    service: list[Name] = []
    format: Literal["json", "csv", "html"] = "json"
    charts: bool = False


P = TypeVar("P", bound=msgspec.Struct)


def read_parameters(request: web.Request, kind: type[P]) -> P:
    """Check a request's query string. Only a parameter that is a list may be repeated."""
    is_list, query = _lists_among(kind), request.query
    values: dict[str, object] = {}
    for name in query:
        given = query.getall(name)
        values[name] = given if is_list.get(name) or len(given) > 1 else given[0]
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"{error}; this route takes {', '.join(is_list)}") from None


@cache
def _lists_among(kind: type[msgspec.Struct]) -> dict[str, bool]:
    """Whether each parameter is a list. Reading the types takes longer than most requests."""
    return {
        each.encode_name: get_origin(each.type) is list for each in msgspec.structs.fields(kind)
    }


def _seconds(text: str | None) -> str | float | None:
    """To a program, any number is Unix seconds, even one that looks like a year."""
    with suppress(ValueError):
        return float(text or "")
    return text
