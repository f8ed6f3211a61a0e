"""A healthy synthetic fleet: Poisson arrivals, steady failure rates, log-normal response times."""

import math
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from monitor.errors import SettingsError
from replay.simulation.scenario import FleetPlan

NOISE = 0.35
"""The deviation of log response times from call to call."""
DISTANCE = 0.25
"""Their deviation from one site to another. A site is a region, or else a user."""
BATCH_CALLS = 100_000
MAX_PATHS = 50_000_000


class Fleet:
    """Services and their callers. The arrays are the truth, in the order of the names."""

    def __init__(self, plan: FleetPlan, seed: int = 0) -> None:
        random = np.random.default_rng([seed, 0])
        self._plan, self._seed = plan, seed
        self.services = _names(plan.services, "service")
        self.users = _names(plan.users, "caller")
        self._groups = _names(plan.groups, "group")
        count, sites = len(self.services), len(plan.regions or self.users)
        if count * sites > MAX_PATHS:
            raise SettingsError(f"over {MAX_PATHS:,} pairs of service and user; set fleet.regions")
        self.rate, self.failures, self.response_time = (
            np.exp(random.uniform(math.log(min(bounds)), math.log(max(bounds)), count))
            for bounds in (plan.rate, plan.failures, plan.response_time)
        )
        self.traffic = random.dirichlet(np.full(len(self.users), 8.0))
        """Each user's share of the calls."""
        self._site = np.arange(len(self.users)) % sites
        self._log_median = np.log(self.response_time) + random.normal(0, DISTANCE, (sites, count))

    def good_chance(self, objective: float = 1.0) -> np.ndarray:
        """The true chance of a good call outside incidents, by user and service."""
        from scipy.special import ndtr

        in_time = ndtr((math.log(objective) - self._log_median[self._site]) / NOISE)
        return (1 - self.failures) * in_time

    def truth(self) -> list[dict[str, str | float]]:
        """Each service's healthy behaviour, for JSON."""
        keys = "service", "calls_per_second", "failure_share", "response_time"
        figures = self.rate.tolist(), self.failures.tolist(), self.response_time.tolist()
        return [
            dict(zip(keys, row, strict=True)) for row in zip(self.services, *figures, strict=True)
        ]

    def stream(self, start: float, duration: float) -> Iterator[pa.RecordBatch]:
        """Give the calls of a span of time, in order."""
        random = np.random.default_rng([self._seed, 3])
        total = self.rate.sum()
        steps = math.ceil(duration * total / BATCH_CALLS)
        users, services, groups = map(pa.array, (self.users, self.services, self._groups))
        for step in range(steps):
            count = random.poisson(total * duration / steps)
            user = random.choice(len(users), count, p=self.traffic).astype(np.int32)
            service = random.choice(len(services), count, p=self.rate / total).astype(np.int32)
            group = (service.astype(np.int64) * len(groups) // len(services)).astype(np.int32)
            seconds = random.lognormal(self._log_median[self._site[user], service], NOISE)
            columns = {
                "service": pa.DictionaryArray.from_arrays(service, services),
                "user": pa.DictionaryArray.from_arrays(user, users),
                "time": start + (step + np.sort(random.random(count))) * duration / steps,
                "response_time": seconds.round(6),
                "ok": random.random(count) >= self.failures[service],
                "group": pa.DictionaryArray.from_arrays(group, groups),
            }
            yield pa.record_batch(columns | self._surroundings(self._site[user], random))

    def _surroundings(self, site: np.ndarray, random: np.random.Generator) -> dict[str, pa.Array]:
        """The calls' places and context."""
        columns = {}
        drawn = {
            key: pa.array(values).take(random.integers(len(values), size=len(site)))
            for key, values in self._plan.context.items()
        }
        if regions := self._plan.regions:
            columns["latitude"], columns["longitude"] = np.array(list(regions.values())).T[:, site]
            drawn["region"] = pa.array(list(regions)).take(site)
        if drawn:
            row, key = np.divmod(np.arange(len(site) * len(drawn)), len(drawn))
            columns["context"] = pa.MapArray.from_arrays(
                np.arange(len(site) + 1, dtype=np.int32) * len(drawn),
                pa.array(list(drawn)).take(key),
                pa.concat_arrays(list(drawn.values())).take(key * len(site) + row),
            )
        return columns


def _names(given: list[str] | int, noun: str) -> list[str]:
    if isinstance(given, list):
        return list(dict.fromkeys(given))
    return [f"{noun}-{number:0{len(str(given))}}" for number in range(1, given + 1)]
