"""Routers in a closed loop: trustmon's `choose`, and the peers with their own ways to explore."""

import heapq
import random
from collections.abc import Callable
from functools import partial
from typing import Any, Protocol

import numpy as np

from monitor import TrustMonitor
from monitor.client import breaker
from monitor.client.chooser import Follower
from monitor.settings import Settings
from monitor.views.choose import choose
from replay.evaluations.scores.failover.world import FAULTS, PROVIDERS, THROTTLED, TIMEOUT, World
from replay.evaluations.scores.models import Model, Trial, grid
from replay.evaluations.scores.peers.averages import Ewma, SuccessRatio
from replay.evaluations.scores.peers.peak_ewma import PeakEwma
from replay.evaluations.scores.peers.windows import Erpc, LiteLlm

CACHE_SECONDS = 1.0
"""How long a client holds its reports and its last answer. Peers learn of each call at once."""


class Router(Protocol):
    timeout: float

    def pick(self, step: int) -> np.ndarray:
        """Each user's first try."""

    def observe(self, step: int, calls: np.ndarray) -> None: ...


class Chooser:
    """trustmon's client, without the network: it reports in batches and caches `choose`."""

    timeout = TIMEOUT

    def __init__(self, world: World, settings: Settings) -> None:
        self._recording, self._monitor = world.recording, TrustMonitor(settings)
        self._dice = random.Random(world.seed)
        self._refresh = max(1, round(CACHE_SECONDS / world.gap))
        self._unreported: list[np.ndarray] = []
        self._advice: list[dict[str, Any]] = []
        users, services = (
            names.to_pylist() for names in (world.recording.users, world.recording.services)
        )
        self._askers = [
            (list(FAULTS)[pool], user) for pool, user in zip(world.pools, users, strict=True)
        ]
        self._candidates = np.array(services)[world.services].tolist()
        self._world = world
        self._breakers = [{name: breaker.Breaker() for name in own} for own in self._candidates]
        self._followers = [Follower() for _ in self._candidates]
        self._waits: dict[tuple[int, int], breaker.Wait] = {}
        self._endings: list[tuple[float, int, int, int, int, float]] = []

    def pick(self, step: int) -> np.ndarray:
        if step % self._refresh == 0 or not self._advice:
            if self._unreported:
                calls = np.concatenate(self._unreported)
                table = self._recording.table(calls)
                for name in ("status", "retry_after"):
                    table = table.append_column(name, [calls[name]])
                self._monitor.observe(table)
                self._unreported.clear()
            self._advice = [self._ask(*asker) for asker in self._askers]
        now = step * self._world.gap
        while self._endings and self._endings[0][0] <= now:
            self._end(*heapq.heappop(self._endings))
        return np.array([self._begin(step, user, now) for user in range(len(self._askers))])

    def observe(self, step: int, calls: np.ndarray) -> None:
        self._unreported.append(calls)
        ends = calls["step"] * self._world.gap + calls["response_time"]
        columns = (calls[name].tolist() for name in ("step", "user", "service", "status"))
        for ending in zip(ends.tolist(), *columns, calls["retry_after"].tolist(), strict=True):
            heapq.heappush(self._endings, ending)

    def _begin(self, step: int, user: int, now: float) -> int:
        own, breakers = self._candidates[user], self._breakers[user]
        first = self._followers[user].rank(self._advice[user], breakers, self._dice, now)[0]
        self._waits[step, user] = breakers[first].begin(now)
        return own.index(first)

    def _end(
        self, now: float, step: int, user: int, service: int, status: int, pause: float
    ) -> None:
        name, began = self._candidates[user][service % PROVIDERS], step * self._world.gap
        wait = self._waits.pop((step, user), breaker.Wait(began))
        call = {"status": status, "retry_after": pause if pause > 0 else None}
        self._breakers[user][name].end(wait, now, call)

    def _ask(self, group: str, user: str) -> dict[str, Any]:
        choice = choose([self._monitor], group, user)
        return {
            "services": [candidate.service for candidate in choice.services],
            "explore": {probe.service: probe.share for probe in choice.explore},
            "all_bad": choice.all_bad,
        }


class Greedy:
    """Picks a peer's highest score.

    `explore` is the share of calls sent at random. `shadow` is the share copied to another
    provider, at no cost to the caller. `choices=2` takes the better of two random providers.
    """

    timeout = TIMEOUT

    def __init__(
        self,
        world: World,
        scorer: Callable[..., Model],
        explore: float = 0,
        shadow: float = 0,
        choices: int = PROVIDERS,
        **setting: Any,
    ) -> None:
        self._world, self._explore, self._shadow, self._choices = world, explore, shadow, choices
        self._model = scorer(Trial(world.recording, "trust"), **setting)
        self._random = np.random.default_rng([world.seed, 10])
        self._users = world.users.repeat(PROVIDERS)

    def scores(self, step: int) -> np.ndarray:
        world = self._world
        scores = self._model.predict(self._users, world.services.ravel(), world.time(step))
        return scores.reshape(world.services.shape)

    def pick(self, step: int) -> np.ndarray:
        users = self._world.users
        offered = self._random.random((len(users), PROVIDERS)).argsort()[:, : self._choices]
        best = self.scores(step)[users[:, None], offered].argmax(axis=1)
        return offered[users, np.where(self._random.random(len(users)) < self._explore, 0, best)]

    def observe(self, step: int, calls: np.ndarray) -> None:
        if self._shadow:
            others = np.zeros_like(self._world.users)
            others[calls["user"]] = calls["service"] + self._random.integers(
                1, PROVIDERS, len(calls)
            )
            copies = self._world.call(step, others % PROVIDERS)[calls["user"]]
            calls = np.concatenate([calls, copies[self._random.random(len(calls)) < self._shadow]])
        self._model.observe(calls)


class Cooling(Greedy):
    """LiteLLM: a provider that fails over half of five or more calls in a minute cools down.

    So does one that answers 429, for as long as its `Retry-After` says.
    """

    def __init__(self, world: World, cooldown: float, **setting: Any) -> None:
        super().__init__(world, LiteLlm, own=False, **setting)
        self._cooldown, self._minute = cooldown, 0.0
        self._calls, self._failures, self._until = np.zeros((3, world.services.max() + 1))

    def scores(self, step: int) -> np.ndarray:
        cooling = self._until[self._world.services] > self._world.time(step)
        return super().scores(step) - 1e6 * cooling

    def observe(self, step: int, calls: np.ndarray) -> None:
        super().observe(step, calls)
        now, failed = self._world.time(step), calls["service"][~calls["ok"]]
        if now // 60 != self._minute:
            self._minute, self._calls[:], self._failures[:] = now // 60, 0, 0
        np.add.at(self._calls, calls["service"], 1)
        np.add.at(self._failures, failed, 1)
        tripped = (self._calls >= 5) & (2 * self._failures > self._calls)
        self._until[failed[tripped[failed]]] = now + self._cooldown
        throttled = calls[calls["status"] == THROTTLED]
        pauses = np.nan_to_num(throttled["retry_after"], nan=self._cooldown)
        self._until[throttled["service"]] = now + pauses


class Breaker:
    """Envoy's ejection on a run of failures, over priorities set by one who knows the true order.

    Each caller has its own. The objective is its time-out, so a slow call is a failure. An
    ejection lasts `ejection` seconds for each in a row, up to ten, and health wears the count off.
    """

    def __init__(self, world: World, run: int, ejection: float) -> None:
        self._world, self._run, self._ejection = world, run, ejection
        self.timeout, self._swept = world.recording.objective, 0.0
        self._failures, self._ejections, self._until = np.zeros((3, *world.services.shape))

    def pick(self, step: int) -> np.ndarray:
        ejected = self._until > self._world.time(step)
        return (self._world.standing + PROVIDERS * ejected).argmin(axis=1)

    def observe(self, step: int, calls: np.ndarray) -> None:
        world, now = self._world, self._world.time(step)
        called = calls["user"], calls["service"] % PROVIDERS
        self._failures[called] = (self._failures[called] + 1) * ~world.recording.good(calls)
        if now // 10 != self._swept:  # Envoy's sweep
            self._swept = now // 10
            self._ejections -= (self._ejections > 0) & (self._until < now - 10)
        tripped = self._failures >= self._run
        self._ejections[tripped] = np.minimum(self._ejections[tripped] + 1, 10)
        self._until[tripped] = now + self._ejection * self._ejections[tripped]
        self._failures[tripped] = 0


def peer_routers(gap: float) -> dict[str, dict[str, Callable[[World], Router]]]:
    """Each peer's settings. Windows are in seconds, and span about 5 to 300 of a user's calls."""
    windows, explore = [round(calls * gap) for calls in (5, 15, 50, 300)], (0.01, 0.05)
    ratio = partial(Greedy, scorer=SuccessRatio, strength=1)
    return {
        "pooled-ratio": grid(ratio, pooled=windows, explore=explore),
        "shrunk-ratio": grid(ratio, own=windows[:3], pooled=windows[2:], explore=explore),
        "ewma": grid(partial(Greedy, scorer=Ewma), own=windows[:3], explore=explore),
        "linkerd": grid(
            partial(Greedy, scorer=PeakEwma, fades=True), decay=windows, choices=(2, PROVIDERS)
        ),
        "erpc": grid(partial(Greedy, scorer=Erpc, own=False, shadow=0.1), slices=windows),
        "litellm": grid(Cooling, calls=(10,), cooldown=(5, 60), explore=explore),
        "envoy": grid(Breaker, run=(2, 3, 5), ejection=(*windows[1:3], 30)),
    }
