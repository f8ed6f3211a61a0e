"""The series on delivery. They come from the state, so a front exports what its workers did."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from monitor.engine.alerts.outbox import ReceiverStatus
from monitor.serve.metrics.catalog import Family


def webhook_metrics(statuses: Iterable[ReceiverStatus], now: float) -> Iterator[Family]:
    """Each receiver's counts and backlog, over all shards."""
    outcomes: Counter[tuple[str, str]] = Counter()
    owed: Counter[str] = Counter()
    waited: dict[str, float] = defaultdict(float)
    last_drop: dict[str, float] = defaultdict(float)
    for status in statuses:
        name = status.name
        outcomes.update({(name, outcome): count for outcome, count in status.outcomes.items()})
        owed[name] += status.owed
        waited[name] = max(waited[name], now - (status.owed_since or now))
        last_drop[name] = max(last_drop[name], status.last_drop)
    yield Family("webhook_deliveries_total", ((*key, count) for key, count in outcomes.items()))
    yield Family("webhook_owed_notices", owed.items())
    yield Family("webhook_oldest_owed_seconds", waited.items())
    yield Family("webhook_last_drop_timestamp_seconds", last_drop.items())
