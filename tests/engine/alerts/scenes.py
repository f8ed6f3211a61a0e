"""Seeded traffic to which a test does things, and the alerts that come of it."""

import numpy as np
import pandas as pd

from monitor import TrustMonitor
from monitor.settings import Settings
from tests.engine.streams import START

TIMES = ("onset", "started", "confirmed", "paged", "trouble_ended", "ended")


class Scene:
    """Poisson calls from users `u0`... to services `s0`... of one group. Times count from zero."""

    def __init__(
        self, seconds, *, rate=5.0, users=12, services=4, failures=0.01, seed=0, start=START
    ):
        """`users` and `services` are a count, or each one's share of the traffic."""
        self.random, self.start = np.random.default_rng(seed), start
        count = int(seconds * rate)
        self.calls = pd.DataFrame(
            {
                "user": self._names("u", users, count),
                "service": self._names("s", services, count),
                "group": "pool",
                "time": start + np.sort(self.random.uniform(0, seconds, count)),
                "response_time": self.random.lognormal(np.log(0.05), 0.3, count),
                "status": np.where(self.random.random(count) < failures, 503, 200),
            }
        )

    def _names(self, prefix, shares, count):
        shares = np.ones(shares) if isinstance(shares, int) else np.array(shares)
        numbers = self.random.choice(len(shares), count, p=shares / shares.sum())
        return np.char.add(prefix, numbers.astype(str))

    def among(self, since=0, until=np.inf, share=1.0, **names):
        time = self.calls["time"] - self.start
        chosen = (time >= since) & (time < until) & (self.random.random(len(time)) < share)
        for column, wanted in names.items():
            chosen &= self.calls[column].isin(wanted.split())
        return chosen

    def fail(self, *when, status=503, **which):
        self.calls.loc[self.among(*when, **which), "status"] = status
        return self

    def slow(self, *when, factor=60, **which):
        self.calls.loc[self.among(*when, **which), "response_time"] *= factor
        return self

    def set(self, column, value, *when, **which):
        """`value` may be a function of the chosen calls."""
        chosen = self.among(*when, **which)
        self.calls.loc[chosen, column] = value(self.calls[chosen]) if callable(value) else value
        return self

    def vanish(self, *when, **which):
        self.calls = self.calls[~self.among(*when, **which)].copy()
        return self

    def rename(self, column, name, *when, **which):
        self.calls.loc[self.among(*when, **which), column] = name
        return self

    def sample(self, successes):
        """Keep every error and this share of the successes, with their weights."""
        good = self.calls["status"] == 200
        self.calls["weight"] = np.where(good, 1 / successes, 1)
        self.calls = self.calls[~good | self.among(share=successes)]
        return self

    def play(self, *when, monitor=None, **settings):
        monitor = monitor or TrustMonitor(Settings(**settings))
        monitor.observe(self.calls[self.among(*when)])
        return monitor

    def alerts(self, **settings):
        return alerts(self.play(**settings))


def alerts(monitor):
    """The alerts as dicts, with times from `START`."""
    return [
        alert | {name: alert[name] and alert[name] - START for name in TIMES}
        for alert in monitor.alerts().to_pylist()
    ]


def named(found):
    return sorted(f"{alert['kind']} {alert['subject']}" for alert in found)


def pages(found):
    return named(alert for alert in found if alert["paged"])


def restarted(monitor, **settings):
    successor = TrustMonitor(Settings(**settings))
    successor.restore(monitor.snapshot())
    return successor
