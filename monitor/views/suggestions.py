"""Objectives to configure, by the rule that the engine learns its own with."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from decimal import ROUND_CEILING, Context
from itertools import groupby
from statistics import median_low
from typing import Any, NamedTuple

from monitor.engine.evidence import norms
from monitor.engine.evidence.operations import OTHER
from monitor.inputs.calls import UNGROUPED

Row = Mapping[str, Any]

ENOUGH_SUCCESSES = 20
# A service that is this much slower than its group's middle one would have too little room.
APART = 1.5
_SHORTEST = 0.001  # logs count whole milliseconds


class Suggestion(NamedTuple):
    """One setting for a name in the table `groups` or `services`, or for an operation there."""

    table: str
    name: str
    operation: str | None
    setting: str
    """`response_time` or `first_token`."""
    seconds: float
    p99: float
    """Of the service, or of a group's middle one."""
    successes: int


def is_model(operation: Row) -> bool:
    """Whether an operation's time depends on the size of its answer."""
    return operation["usual_tokens"] is not None or operation["usual_first_token_p99"] is not None


def suggest_objectives(services: Sequence[Row], operations: Sequence[Row]) -> list[Suggestion]:
    """Take the rows of `services()` and `operations()`.

    An objective of a whole group or service also binds each operation that has none, however slow.
    So what has operations gets objectives only for those, and its other calls go on learning.
    """
    pools: dict[tuple[str, str, str | None, str], list[tuple[Row, float]]] = defaultdict(list)
    for row, setting, p99 in _tails(services, operations):
        if p99 is not None and _successes(row) >= ENOUGH_SUCCESSES:
            pools[*_peers(row), row.get("operation"), setting].append((row, p99))
    routed = set(map(_peers, operations))
    suggestions = []
    for (table, name, operation, setting), members in pools.items():
        middle = median_low(p99 for _, p99 in members)
        is_shared = operation is not None or (table, name) not in routed
        takers = [(table, name, middle, sum(_successes(row) for row, _ in members))] * is_shared
        takers += [
            ("services", row["service"], p99, _successes(row))
            for row, p99 in members
            if not is_shared or p99 > APART * middle
        ]
        suggestions += [
            Suggestion(where, whose, operation, setting, _limit(p99, middle), p99, successes)
            for where, whose, p99, successes in takers
        ]
    return sorted(suggestions, key=lambda each: (_heading(each), each.setting))


def _tails(
    services: Sequence[Row], operations: Sequence[Row]
) -> Iterator[tuple[Row, str, float | None]]:
    """Each setting that could be given, with the time that 99% of its successes need."""
    routed = {row["service"] for row in operations}
    models = {(_peers(row), row["operation"]) for row in operations if is_model(row)}
    for row in services:
        if row["service"] not in routed:
            yield row, "response_time", row["p99"]
    for row in operations:
        if row["operation"] not in (None, OTHER):  # the settings cannot name these
            yield row, "first_token", row["usual_first_token_p99"]
            if (_peers(row), row["operation"]) not in models:
                yield row, "response_time", row["usual_p99"]


def _peers(row: Row) -> tuple[str, str]:
    """Services in no group have nothing in common, so each stands alone."""
    return ("services", row["service"]) if row["group"] == UNGROUPED else ("groups", row["group"])


def _successes(row: Row) -> int:
    return row["calls"] - row["failures"] - row["unjudged"]


def _limit(p99: float, middle: float) -> float:
    """The learned rule, in units of the middle tail so that its floor of 1 s does not bind."""
    middle = max(middle, _SHORTEST)
    seconds = middle * norms.objective(p99 / middle, 1.0, False)
    return float(Context(2, ROUND_CEILING).create_decimal(f"{seconds:.6g}"))


def as_toml(suggestions: Iterable[Suggestion]) -> str:
    """Write tables to paste into the settings file."""
    return "\n".join(
        f"[{heading}]\n" + "".join(map(_line, settings))
        for heading, settings in groupby(suggestions, _heading)
    )


def _heading(each: Suggestion) -> str:
    operation = "" if each.operation is None else f".operations.{_quoted(each.operation)}"
    return f"objectives.{each.table}.{_quoted(each.name)}{operation}"


def _line(each: Suggestion) -> str:
    evidence = f"p99 is {each.p99:.3g} s, from {each.successes:,} successes"
    return f"{each.setting} = {each.seconds!r}  # {evidence}\n"


def _quoted(name: str) -> str:
    escaped = (c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08X}" for c in name)
    return f'"{"".join(escaped)}"'
