"""The figures of a period, worked out straight from its calls."""

import numpy as np
import pandas as pd
import pytest

from monitor import TrustMonitor
from monitor.settings import Settings

HOUR, DAY = 3600, 86_400
MARCH = pd.Timestamp("2025-03-01", tz="UTC").timestamp()
COUNTS = ("calls", "judged", "good", "failures", "refusals")


def calls_over(days, count, services=4, seed=0, start=MARCH):
    """Weighted calls of every outcome. None takes near enough to 1 s for its label to be fuzzy."""
    random = np.random.default_rng(seed)
    service = random.integers(services, size=count)
    times = random.lognormal(np.log(0.01 * (1 + service % 9)), 0.6).clip(0, 0.6)
    return pd.DataFrame(
        {
            "user": np.char.add("u", random.integers(3, size=count).astype(str)),
            "service": np.char.add("s", service.astype(str)),
            "time": start + np.sort(random.uniform(0, days * DAY, count)),
            "response_time": np.where(random.random(count) < 0.02, 3 + 9 * times, times),
            "status": random.choice([200, 503, 404], count, p=[0.97, 0.01, 0.02]),
            "weight": random.choice([1, 2.5, 40], count, p=[0.98, 0.01, 0.01]),
        }
    )


def learned(calls, **settings):
    monitor = TrustMonitor(Settings(**settings))
    monitor.observe(calls)
    return monitor


def figures(calls):
    weight = calls["weight"] if "weight" in calls else pd.Series(1.0, calls.index)
    succeeded, failed = calls["status"] == 200, calls["status"] == 503
    good = succeeded & (calls["response_time"] <= 1)
    chosen = (succeeded | ~succeeded, succeeded | failed, good, failed, calls["status"] == 404)
    found = {name: weight[each].sum() for name, each in zip(COUNTS, chosen, strict=True)}
    for name in ("p50", "p90", "p99") * bool(succeeded.any()):
        times, share = calls["response_time"][succeeded], int(name[1:]) / 100
        exact = np.quantile(times, share, weights=weight[succeeded], method="inverted_cdf")
        found[name] = pytest.approx(exact, rel=0.05)
    if judged := found["judged"]:
        found["availability"] = pytest.approx(1 - found["failures"] / judged, abs=1e-12)
        found["good_share"] = pytest.approx(found["good"] / judged, abs=1e-12)
    return found


def between(calls, start, end):
    return calls[(calls["time"] >= start) & (calls["time"] < end)]


def assert_agree(rows, calls, key, keys):
    """Each row has the figures of the calls whose key it has, and no row is missing."""
    expected = {each: figures(part) for each, part in calls.groupby(keys)}
    assert {row[key]: {name: row[name] for name in expected[row[key]]} for row in rows} == expected
