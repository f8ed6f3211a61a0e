"""Seeded streams of calls for the engine's tests."""

import numpy as np
import pyarrow as pa

from monitor.inputs.calls import DEFAULT_USER
from monitor.views.choose import weigh_for

START = 1_700_000_000.0
FLAGS = ("cancelled", "caller_error", "untimed", "no_upstream")


def traffic(count, *, users=12, services=5, good=1.0, rate=10.0, start=START, seed=0):
    """Columns of calls; `good` is a number, or a function of the user and service numbers."""
    random = np.random.default_rng(seed)
    user, service = random.integers(users, size=count), random.integers(services, size=count)
    return {
        "user": np.char.add("u", user.astype(str)),
        "service": np.char.add("s", service.astype(str)),
        "time": start + np.arange(count) / rate,
        "response_time": random.lognormal(-2.5, 0.3, count),
        "ok": random.random(count) < (good(user, service) if callable(good) else good),
    }


def messy(count, seed):
    """Calls that use every field, with gaps, late times, repeats, an outage and changing names."""
    random = np.random.default_rng(seed)
    position = np.arange(count)
    user = random.zipf(1.4, count) % 40
    service = random.zipf(1.3, count) % 60

    def sometimes(values, share):
        return pa.array(values, mask=random.random(count) > share)

    gaps = random.exponential(0.2, count) + 2000 * (random.random(count) < 0.001)
    down = (service == 1) & (position > count // 2) & (position < 3 * count // 4)
    failed = down | (random.random(count) < 0.03)
    operations = np.array(["GET /healthz", *"abcdefghijk"])[random.zipf(1.5, count) % 12]
    return pa.table(
        {
            "user": user.astype(str),
            "service": service.astype(str),
            "time": START + gaps.cumsum() - 900 * (random.random(count) < 0.02),
            "response_time": random.lognormal(-2 + 4 * (service % 4 == 3), 0.7),
            "status": np.where(failed, 503, random.choice([200] * 30 + [404, 429], count)),
            "throughput": sometimes(random.lognormal(4, 1, count), 0.5),
            "group": sometimes(np.char.add("g", (service % 4).astype(str)), 0.7),
            "latitude": pa.array(40.0 + user % 7, mask=user % 3 == 0),
            "longitude": pa.array(10.0 + user % 5, mask=user % 3 == 0),
            "weight": sometimes(random.integers(1, 4, count), 0.2),
            "id": sometimes(random.integers(0, 300, count).astype(str), 0.3),
            "operation": sometimes(operations, 0.6),
            "output_tokens": pa.array(random.integers(0, 900, count), mask=service % 5 > 0),
            "first_token": pa.array(random.uniform(0, 0.1, count), mask=service % 10 > 0),
            **{name: sometimes(np.ones(count, bool), 0.02) for name in FLAGS},
            "context.zone": pa.array(random.choice(["a", "b"], count), mask=position % 9 < 6),
            "retry_after": sometimes(random.uniform(0, 400, count), 0.3),
            "context.region": pa.array(user % 4, mask=(user % 5 == 0) | (position < 100)),
            "context.provider": pa.array(service % 7, mask=(service % 2 == 0) | (position < 150)),
            "context.user_network": pa.array(position, mask=(user % 3 > 0) | (position < 100)),
        }
    )


def row(table, **wanted):
    """The one row of a table with these values."""
    (found,) = [r for r in table.to_pylist() if all(r[k] == v for k, v in wanted.items())]
    return found


def trust(monitor, service="s0"):
    return row(monitor.services(), service=service)["trust"]


def personal(monitor, user, service):
    return monitor.predict([user], [service]).to_pylist()[0]


def weigh(shards, group, user=DEFAULT_USER):
    return weigh_for(shards, [(group, user)])[0]
