"""The counts and the accuracy of all shards together."""

from collections import Counter
from collections.abc import Iterable

import numpy as np

from monitor.engine.scores.scorecard import Accuracy
from monitor.trust_monitor import Totals
from monitor.views.shards import Shards


def sum_totals(shards: Shards) -> Totals:
    """The shards' counts added up. A user takes a row in each shard that it reports to."""
    parts = [shard.totals() for shard in shards]
    return Totals(
        accepted=sum(part.accepted for part in parts),
        duplicates=sum(part.duplicates for part in parts),
        late=sum(part.late for part in parts),
        rejected=_add(part.rejected for part in parts),
        time=latest_time(shards),
        rows=_add(part.rows for part in parts),
        evicted=_add(part.evicted for part in parts),
    )


def latest_time(shards: Shards) -> float | None:
    """The time of the latest calls. Unlike the totals, it costs no pass over any table."""
    return max((shard.engine.state.now for shard in shards), default=0.0) or None


def mean_accuracy(shards: Shards) -> Accuracy:
    """The shards' prequential scores, weighted by the calls that each rests on."""
    parts = [shard.accuracy() for shard in shards]
    calls = np.array([part.calls for part in parts])
    bins = np.array([part.calibration for part in parts]).transpose(1, 2, 0)
    return Accuracy(
        calls=float(calls.sum()),
        accuracy=_mean([part.accuracy for part in parts], calls),
        brier=_mean([part.brier for part in parts], calls),
        calibration_error=_mean([part.calibration_error for part in parts], calls),
        calibration=[(n.sum(), _mean(said, n), _mean(seen, n)) for n, said, seen in bins],
        response_time_error=_mean([part.response_time_error for part in parts], calls),
    )


def _add(counts: Iterable[dict[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for count in counts:
        total.update(count)
    return dict(total)


def _mean(values: list[float] | np.ndarray, weights: np.ndarray) -> float:
    weights = np.where(np.isnan(values), 0, weights)
    return float(np.nan_to_num(values) @ weights / weights.sum()) if weights.any() else np.nan
