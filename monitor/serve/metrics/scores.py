"""The series of services, users, pairs and alerts."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.engine.alerts.kinds import CALLER_ALERTS, SERVICE_ALERTS
from monitor.methods import METHODS
from monitor.serve.metrics.budget import (
    HEADLINE,
    MOST_GROUPS,
    PERCENTILES,
    USERS,
    Budget,
    most_unusual,
    most_wanted,
)
from monitor.serve.metrics.catalog import ALERT_LABELS, DECLARED, Family
from monitor.serve.metrics.groups import group_metrics
from monitor.serve.metrics.reading import Reading
from monitor.views.alerts import subjects_of, title
from monitor.views.users import wrong_clocks

BANDS = {"0-50": 0.0, "50-80": 0.5, "80-95": 0.8, "95-100": 0.95}


def score_metrics(reading: Reading, methods: pa.Table | None, budget: Budget) -> Iterator[Family]:
    """The scores that fit the budget, and a count of those that do not."""
    about_services = subjects_of(reading.alerts, SERVICE_ALERTS)
    about_users = subjects_of(reading.alerts, CALLER_ALERTS)
    services = most_wanted(reading.services, "service", about_services, budget.services)
    detailed = services[: budget.details]
    users = most_wanted(reading.users, "user", about_users, budget.users)
    pairs = most_unusual(reading.pairs, budget.pairs)

    for name, column in HEADLINE.items():
        yield Family(name, _rows(services, "service", "group", column))
    states = _rows(services, "service", "group", "state", "service")
    yield Family("service_state", ((*labels, 1) for labels in states))
    yield from _details(detailed, reading.pairs, methods)
    yield from group_metrics(reading.groups, reading.services, MOST_GROUPS)
    for name, column in USERS.items():
        yield Family(name, _rows(users, "user", column))
    clocks = wrong_clocks(reading.users, reading.totals.time)
    yield Family("user_clock_offset_seconds", clocks.items())
    groups = _look_up(reading.services, pairs["service"])["group"]
    pairs = pairs.select(["user", "service", "trust"]).append_column("group", groups)
    yield Family("pair_trust", _rows(pairs, "user", "service", "group", "trust"))

    counts, _ = np.histogram(reading.services["trust"], [*BANDS.values(), 1])
    yield Family("services_by_trust", zip(BANDS, counts, strict=True))
    omitted = {
        "services": len(reading.services) - len(services),
        "details": len(reading.services) - len(detailed),
        "users": len(reading.users) - len(users),
        "pairs": reading.totals.rows["pairs"] - len(pairs),
    }
    yield Family("series_omitted", omitted.items())


def alert_metrics(alerts: pa.Table) -> Iterator[Family]:
    """Every firing alert. Of several shards' about one user, a page stands, then the earliest."""
    ordered = alerts.sort_by([("severity", "descending"), ("started", "descending")])
    unique = {(alert["kind"], alert["subject"]): alert for alert in ordered.to_pylist()}
    yield Family("alert_firing", ((*key, *_labels(alert), 1) for key, alert in unique.items()))
    for side in ("before", "after"):
        yield Family(f"alert_{side}", ((*key, alert[side]) for key, alert in unique.items()))


def _labels(alert: dict[str, Any]) -> list[str]:
    words = alert | {"title": title(alert), "silenced": "true" if alert["silenced"] else "false"}
    return [words[label] or "" for label in ALERT_LABELS]


def _details(services: pa.Table, pairs: pa.Table, methods: pa.Table | None) -> Iterator[Family]:
    names = list(_rows(services, "service", "group"))

    def by_label(table: pa.Table, columns: dict[str, str]) -> Iterator[tuple[Any, ...]]:
        for label, column in columns.items():
            for name, value in zip(names, table[column].to_pylist(), strict=True):
                yield *name, label, value

    for name, metric in DECLARED.items():
        yield Family(name, _rows(services, "service", "group", metric.column))
    yield Family("service_objective_info", _objectives(services))
    yield Family("service_response_time_seconds", by_label(services, PERCENTILES))
    dissent = Counter(pairs["service"].filter(pairs["dissenting"]).to_pylist())
    yield Family("service_dissenting_callers", ((*name, dissent[name[0]]) for name in names))
    if methods is not None:
        scores = _look_up(methods, services["service"])
        yield Family("service_score", by_label(scores, {method: method for method in METHODS}))


def _objectives(services: pa.Table) -> Iterator[tuple[Any, ...]]:
    columns = ("objective_learned", "objective_operation", "objective_tokens")
    for *names, learned, operation, tokens in _rows(services, "service", "group", *columns):
        size = "" if tokens is None else f"{tokens:.0f}"
        yield *names, "true" if learned else "false", operation or "", size, 1


def _look_up(table: pa.Table, services: pa.ChunkedArray) -> pa.Table:
    return table.take(pc.index_in(services, table["service"]))


def _rows(table: pa.Table, *columns: str) -> Iterator[tuple[Any, ...]]:
    return zip(*(table[column].to_pylist() for column in columns), strict=True)
