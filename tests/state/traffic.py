"""Seeded calls for the tests of state and serving, and a way to compare what monitors learned."""

import numpy as np

from monitor.inputs.validation import validate
from monitor.settings import Settings

START = 1_700_000_000.0


def calls(count, seed=0, start=START, services=6, users=4):
    """Ten calls a second, to two groups whose later services fail more."""
    random = np.random.default_rng(seed)
    service = random.integers(services, size=count)
    return {
        "service": [f"s{number}" for number in service],
        "group": [f"g{number % 2}" for number in service],
        "user": [f"u{number}" for number in random.integers(users, size=count)],
        "time": start + np.arange(count) / 10,
        "response_time": random.lognormal(-2, 0.3, count),
        "ok": random.random(count) > 0.6 * service / services,
    }


def batch(count, seed=0, **options):
    return validate(calls(count, seed, **options), Settings().inputs, arrival=2 * START)


def knowledge(monitor):
    tables = [monitor.services(), monitor.users(), monitor.callers()]
    return monitor.totals(), [table.to_pylist() for table in tables]
