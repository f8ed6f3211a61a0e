"""PromQL for the monitor that the `job` variable names.

Every front of a cluster exports the same series, so each query takes their maximum.

The Prometheus Operator gives each target a `service` label of its own. Unless labels are honoured,
that pushes the monitor's to `exported_service`, so each query reads whichever holds the name.
"""

from collections.abc import Callable

from monitor.engine.alerts import kinds
from monitor.engine.scores.verdict import STATES
from monitor.serve.metrics.catalog import CATALOG

MONITOR = 'job="$job", namespace=~"$namespace"'
IN_GROUP = 'group=~"$group"'
SERVICE_ALERTS = 'kind=~"{}"'.format("|".join(kinds.SERVICE_ALERTS))
GROUP_ALERTS = 'kind=~"{}"'.format("|".join(kinds.GROUP_ALERTS))
CALLER_ALERTS = 'kind=~"{}"'.format("|".join(kinds.CALLER_ALERTS))
PAGED, UNPAGED = 'severity="critical"', 'severity="warning"'

LINES = 10
"""The most lines that a chart draws, however large the fleet."""
SEVERAL_SCRAPES = "5m"
"""A window that holds two scrapes, at any interval that leaves no gaps in a chart."""


def select(metric: str, *matchers: str) -> str:
    """The raw series of a metric, named without its `trustmon_` prefix."""
    return "trustmon_" + metric + "{" + ", ".join([MONITOR, *matchers]) + "}"


def read(metric: str, *matchers: str, how: Callable[[str], str] = str) -> str:
    """The raw series after a function, with the monitor's own name for a service in `service`."""
    if "service" not in CATALOG.get(metric, [()])[0]:
        return how(select(metric, *matchers))
    pushed = [f"exported_{each}" if each.startswith("service=") else each for each in matchers]
    found = how(select(metric, *matchers))
    if pushed != list(matchers):
        own = select(metric, *matchers, 'exported_service=""')
        found = f"{how(own)} or {how(select(metric, *pushed))}"
    return f'label_replace({found}, "service", "$1", "exported_service", "(.+)")'


def value(metric: str, *matchers: str, by: str = "") -> str:
    """A gauge, with only the labels in `by`."""
    return f"max by ({by}) ({read(metric, *matchers)})"


def rate(metric: str, *matchers: str, by: str = "") -> str:
    """A counter's growth a second, with only the labels in `by`.

    Grafana's interval holds no two scrapes if they are rarer than its data source was told.
    """

    def how(raw: str) -> str:
        return f"(rate({raw}[$__rate_interval]) or rate({raw}[{SEVERAL_SCRAPES}]))"

    return f"max by ({by}) ({read(metric, *matchers, how=how)})"


def growth(metric: str, *matchers: str, by: str = "") -> str:
    """A counter's growth over the whole time range."""
    found = read(metric, *matchers, how=lambda raw: f"increase({raw}[$__range] @ end())")
    return f"max by ({by}) ({found})"


def ratio(part: str, whole: str) -> str:
    """A share that leaves a gap where the whole is zero."""
    return f"{part} / ({whole} > 0)"


def lowest(metric: str, *matchers: str, by: str) -> str:
    """The few series that fell lowest in the time range.

    They are chosen once, at the range's end: a bare `bottomk` chooses anew at every step, and
    draws fragments of hundreds of lines.
    """
    lows = read(metric, *matchers, how=lambda raw: f"min_over_time({raw}[$__range] @ end())")
    floor = f"min by ({by}) ({lows})"
    return f"{value(metric, *matchers, by=by)} and bottomk({LINES}, {floor})"


def firing(*matchers: str, by: str = "kind, subject") -> str:
    """The firing alerts."""
    return value("alert_firing", *matchers, by=by)


def states(*matchers: str, by: str) -> str:
    """Each service's state as its position in `STATES`, which a style turns back into a word."""
    each = (
        value("service_state", *matchers, f'state="{state}"', by=by) + f" * {position}"
        for position, state in enumerate(STATES)
    )
    return f"({' or '.join(each)})"


def count(query: str) -> str:
    """How many series a query has: zero for none, but no value while the monitor is away."""
    return f"count({query}) or 0 * {value('ready')}"


def relabel(query: str, old: str, new: str) -> str:
    """Copy a label to a new name, to join on it."""
    return f'label_replace({query}, "{new}", "$1", "{old}", "(.*)")'


def beside(alerts: str, scores: str) -> str:
    """Each alert with its subject's score. While scores are stale, the alert stays, with NaN."""
    return f"{alerts} * on (subject) group_left () {scores} or {alerts} * NaN"
