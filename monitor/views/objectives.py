"""Objectives that fit the response times that were seen."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from decimal import ROUND_CEILING, Context
from statistics import median_low
from typing import Any, NamedTuple

from monitor.inputs.calls import UNGROUPED

HEADROOM = 1.5
ENOUGH_SUCCESSES = 20
_SHORTEST = 0.002  # logs count whole milliseconds


class Suggestion(NamedTuple):
    """An objective for one name in the table `groups` or `services`."""

    table: str
    name: str
    response_time: float
    p90: float
    """Of the middle service."""
    services: int
    successes: int


def suggest_objectives(services: Iterable[Mapping[str, Any]]) -> list[Suggestion]:
    """Leave room above the 90th percentile of each group's middle service, as a learned one does.

    The middle one, so that a slow member cannot loosen the objective that should expose it.
    Services in no group have nothing in common, so each gets its own.
    """
    pools = defaultdict(list)
    for service in services:
        if service["successes"] >= ENOUGH_SUCCESSES and service.get("p90") is not None:
            alone = service["group"] in (None, UNGROUPED)
            key = ("services", service["service"]) if alone else ("groups", service["group"])
            pools[key].append(service)
    suggestions = []
    for (table, name), members in sorted(pools.items()):
        p90 = median_low(member["p90"] for member in members)
        seconds = Context(2, ROUND_CEILING).create_decimal(f"{max(HEADROOM * p90, _SHORTEST):.6g}")
        successes = sum(member["successes"] for member in members)
        suggestions.append(Suggestion(table, name, float(seconds), p90, len(members), successes))
    return suggestions


def as_toml(suggestions: Iterable[Suggestion]) -> str:
    """Write tables to paste into the settings file."""
    return "\n".join(
        f"[objectives.{each.table}.{_quoted(each.name)}]\n"
        f"response_time = {each.response_time!r}"
        f"  # p90 is {each.p90:.3g} s, from {each.successes:,} successes\n"
        for each in suggestions
    )


def _quoted(name: str) -> str:
    escaped = (c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08X}" for c in name)
    return f'"{"".join(escaped)}"'
