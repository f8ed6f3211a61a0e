"""What one worker has done since it started. Fronts export the totals of the whole cluster."""

from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)


def _counter(name: str, meaning: str, *labels: str) -> Counter:
    return Counter(f"trustmon_worker_{name}", meaning, labels, registry=REGISTRY)


PARTITIONS = Gauge(
    "trustmon_worker_partitions", "Partitions that it owns.", ["topic"], registry=REGISTRY
)
RECORDS = _counter("records", "Kafka records that it has worked on.", "topic")
BUSY_SECONDS = _counter("busy_seconds", "The time spent on those records.", "topic")
CALLS = _counter("calls", "Valid calls that it has decoded, repeats included.")
DEAD_LETTERS = _counter("dead_letters", "Dead letters that it has sent.")
ROWS_SKIPPED = _counter("rows_skipped", "Rows that were sound but no calls.", "reason")
COMMITS = _counter("commits", "Commits to Redis.", "shard")
RELOADS = _counter("reloads", "Commits that failed, after which the shard is reloaded.", "shard")
