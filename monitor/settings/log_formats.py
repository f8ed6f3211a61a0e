"""How a log format is declared: by users in the settings, and for those that are built in."""

import re
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from monitor.settings.section import Section
from monitor.settings.templates import Match, Template


def _choices(value: object) -> object:
    if isinstance(value, dict):
        raise ValueError('a field whose name has dots needs quotes, as in "context.region"')
    if isinstance(value, bool | int | float):
        return [str(value).lower()]
    return ([value] if value else []) if isinstance(value, str) else value


Choices = Annotated[tuple[Template, ...], BeforeValidator(_choices)]
"""Templates, of which the first that can be filled counts. None at all leaves a field unset."""


class Case(Section):
    """What some lines mean. Each value comes from the first matching case that has one."""

    match: Match = {}
    """Fields, each with a regular expression that its whole value must match."""

    call: dict[str, Choices] = {}
    """Templates for the fields of these lines' calls."""

    skip: Annotated[str, Field(min_length=1)] | Literal[False] | None = None
    """Why these lines are no calls. `false` keeps them, whatever later cases say."""

    warning: str | None = None
    """What to tell whoever reads such lines."""


class Attempts(Section):
    """For a line that lists every server that its request tried."""

    fields: tuple[str, ...] = Field(min_length=1)
    """The fields that hold a value for each attempt."""

    separator: re.Pattern[str]
    """A regular expression for what stands between those values."""


class LogFormat(Section):
    """One `[inputs.formats.NAME]` table."""

    extends: str | None = None
    """A format from which it takes everything but `pattern`, `keys` and `columns`."""

    pattern: re.Pattern[str] | None = None
    """A regular expression for a whole line of text. Its named groups are the fields."""

    keys: tuple[str, ...] = ()
    """The keys that every line has, if lines are JSON objects."""

    columns: tuple[str, ...] = ()
    """The headers by which it is recognised, if it is CSV."""

    aliases: dict[str, tuple[str, ...]] = {}
    """For a field, the other names that a line may give it."""

    remember: dict[str, str] = {}
    """A field that a line lacks comes from the last line with the same value of another."""

    time_format: str | None = None
    """As for `strptime`, for times that are neither Unix seconds nor RFC 3339."""

    attempts: Attempts | None = None
    """How one line becomes several calls."""

    call: dict[str, Choices] = {}
    """Templates for the fields of a call that no case sets."""

    cases: tuple[Case, ...] = ()
    """The exceptions, in order. They come before those of the format that it extends."""
