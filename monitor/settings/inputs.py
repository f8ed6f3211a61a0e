"""Settings for how telemetry becomes calls."""

import re
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, PositiveFloat, model_validator

from monitor.settings.log_formats import LogFormat
from monitor.settings.section import Section
from monitor.settings.templates import Match, Template


def _status(value: int | str) -> int | str:
    if not re.fullmatch(r"0|[1-5](\d\d|xx)", str(value)):
        raise ValueError('a status is a number such as 503, or a class such as "5xx"')
    return value if str(value).endswith("xx") else int(value)


Status = Annotated[int | str, AfterValidator(_status)]


class Rule(Section):
    """One `[[inputs.rules]]` entry. In a template, `{NAME}` is a field or a captured group."""

    match: Match = {}
    """Fields, each with a regular expression that its whole value must match. Empty: all calls."""

    service: Template | None = None
    """A template for the service."""

    group: Template | None = None
    """A template for the group."""

    user: Template | None = None
    """A template for the user."""

    operation: Template | None = None
    """A template for the operation."""

    context: dict[str, Template] = {}
    """A template for each key of the context."""

    outcome: Literal["success", "failure", "caller_error", "cancelled"] | None = None
    """How the call ended, whatever its status says."""

    response_time: Literal["duration", "untimed", "first_token", "per_token"] | None = None
    """What counts as the response time. A stream or a long poll is `untimed`."""

    drop: bool = False
    """Leave the call out, as for a health check."""

    @model_validator(mode="after")
    def _has_an_effect(self) -> Self:
        effects = [name for name in type(self).model_fields if name != "match"]
        if not any(getattr(self, name) for name in effects):
            raise ValueError(f"a rule sets {', '.join(effects[:-1])} or {effects[-1]}")
        return self


class InputsSettings(Section):
    """The `[inputs]` table."""

    failure_statuses: tuple[Status, ...] = ("5xx", 408, 429, 0)
    """The statuses that fail a call with no `ok`. Others from 400 up are neither good nor bad."""

    success_statuses: tuple[Status, ...] = ()
    """Statuses that succeed all the same, such as 404 from a cache."""

    max_response_time: PositiveFloat = 900.0
    """Seconds. A longer response time is rejected, as it is probably in milliseconds."""

    formats: dict[str, LogFormat] = {}
    """Log formats of your own, by name. They are tried before those that are built in."""

    rules: tuple[Rule, ...] = ()
    """Rules that name the calls in spans and access logs. The first to set a value wins."""
