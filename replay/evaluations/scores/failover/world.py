"""Pools of providers whose outcomes depend on what a router picks."""

from dataclasses import astuple, dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import ndtr

from replay.datasets.wsdream import EPOCH
from replay.evaluations.scores.recordings import CALLS, Recording
from replay.simulation.fleet import NOISE

MEDIANS = np.array([0.15, 0.25, 0.35, 0.45])
FAILURES = np.array([0.005, 0.04, 0.07, 0.12])
"""The primary is both the fastest and the most reliable, so returning to it matters."""
PROVIDERS, CALLERS = len(MEDIANS), 3
FAST_FAILURE, SLOWDOWN = 0.01, 3.0
WARM_UP, ONSET, RECOVERY = 0.1, 0.3, 0.6
"""As parts of a run."""
TIMEOUT = 5.0
"""The seconds after which a caller gives up on a provider that hangs."""
LONGEST_PAUSE, BURST_STEPS = 20.0, 2
NO_ANSWER, THROTTLED = 0, 429

ANSWERS = np.dtype(
    [(name, CALLS[name]) for name in CALLS.names or ()]
    + [("status", "i2"), ("retry_after", "f8"), ("step", "i4")],
    align=True,
)


class Fates(NamedTuple):
    status: np.ndarray
    seconds: np.ndarray
    retry_after: np.ndarray


@dataclass(frozen=True)
class Fault:
    """What befalls the calls to a pool's first providers between onset and recovery."""

    fails: float = 0.0
    slows: float = 0.0
    callers: int = CALLERS
    providers: int = 1
    lasts: bool = False
    hangs: bool = False
    """Its failures are calls that get no answer."""
    throttles: bool = False
    """They are 429s, with a `Retry-After` of the time that is left, up to 20 s."""
    capacity: float = 1.0
    """The share of the pool's calls that it can take. The rest get a 429 with no `Retry-After`."""


FAULTS = {
    "steady": Fault(),
    "outage": Fault(fails=1),
    "errors": Fault(fails=0.3),
    "brownout": Fault(slows=0.5),
    "one_caller": Fault(fails=1, callers=1),
    "two_down": Fault(fails=1, providers=2),
    "lasting": Fault(fails=0.15, lasts=True),
    "throttled": Fault(fails=1, throttles=True),
    "hang": Fault(fails=1, hangs=True),
    "overloaded": Fault(capacity=0.5),
}


class World:
    """One pool for each fault, each with callers of its own, who all call at every step.

    A *pick* is a provider's position in its pool. Positions are shuffled, so order tells nothing.
    """

    def __init__(self, steps: int, gap: float, seed: int) -> None:
        self.steps, self.gap, self.seed = steps, gap, seed
        self.warm_up, self.onset, self.recovery = (
            round(part * steps) for part in (WARM_UP, ONSET, RECOVERY)
        )
        random = np.random.default_rng([seed, 9])
        self.users = np.arange(len(FAULTS) * CALLERS)
        self.pools = self.users // CALLERS
        self.standing = np.array([random.permutation(PROVIDERS) for _ in FAULTS])[self.pools]
        """By user and pick: 0 for the primary, 1 for the second best, and so on."""
        self.services = self.pools[:, None] * PROVIDERS + np.arange(PROVIDERS)
        faults = [fault for fault in FAULTS.values() for _ in range(CALLERS)]
        columns = np.array([*map(astuple, faults)]).T[..., None]
        fails, slows, callers, providers, lasts, hangs, throttles, capacity = columns
        self.struck = (self.standing < providers) & (self.users[:, None] % CALLERS < callers)
        self.struck &= (fails + slows > 0) | (capacity < 1)
        self.recovers = self.struck.any(axis=1) & (lasts[:, 0] == 0)
        step = np.arange(steps)[:, None, None]
        faulty = self.struck & (step >= self.onset) & ((step < self.recovery) | (lasts > 0))
        self._fails, self._slows = (
            np.maximum(FAILURES[self.standing], faulty * fails),
            faulty * slows,
        )
        self._hangs, self._throttles = faulty & (hangs > 0), faulty & (throttles > 0)
        self.capacities = np.where(faulty & (capacity < 1), capacity * CALLERS, np.inf)
        """The calls that a provider can take in a step, by step, user and pick."""
        self._luck = random.random((steps, 2, len(self.users), PROVIDERS))
        self._seconds = random.lognormal(
            np.log(MEDIANS[self.standing]), NOISE, (steps, *self.standing.shape)
        )
        names = [f"{fault}-{index}" for fault in FAULTS for index in range(PROVIDERS)]
        self.recording = Recording(
            "simulation",
            pa.array(f"caller-{user}" for user in self.users),
            pa.array(names),
            read=self._unrecorded,
            edges=np.array([0.0, 1.0]),  # so the peers' windows are in seconds
            groups=pa.array(np.repeat(list(FAULTS), PROVIDERS)),
        )

    def time(self, step: int) -> float:
        return EPOCH + step * self.gap

    def fates(self, step: int, users: np.ndarray, picks: np.ndarray) -> Fates:
        """What these calls meet within a provider's capacity. It is the same for every router."""
        cells = step, users, picks
        failed = self._luck[step, 0, users, picks] < self._fails[cells]
        slowed = self._luck[step, 1, users, picks] < self._slows[cells]
        hung, throttled = self._hangs[cells], self._throttles[cells]
        pause = min(np.ceil((self.recovery - step) * self.gap), LONGEST_PAUSE)
        return Fates(
            np.select([hung, throttled, failed], [NO_ANSWER, THROTTLED, 503], 200),
            np.select(
                [hung, failed], [np.inf, FAST_FAILURE], self._seconds[cells] + SLOWDOWN * slowed
            ),
            np.where(throttled, pause, np.nan),
        )

    def call(self, step: int, picks: np.ndarray, over: np.ndarray | bool = False) -> np.ndarray:
        """Make each user's call. `over` marks those beyond their provider's capacity."""
        fates = self.fates(step, self.users, picks)
        calls = np.zeros(len(picks), ANSWERS)
        calls["user"], calls["service"] = self.users, self.services[self.users, picks]
        calls["time"], calls["throughput"], calls["step"] = self.time(step), np.nan, step
        calls["response_time"] = np.where(over, FAST_FAILURE, np.minimum(fates.seconds, TIMEOUT))
        calls["status"] = np.where(over, THROTTLED, fates.status)
        calls["ok"], calls["retry_after"] = calls["status"] == 200, fates.retry_after
        return calls

    def best_picks(self) -> np.ndarray:
        """The picks of one who knows every chance and capacity, by step and user."""
        order, quota = self.bad_chance().argsort(axis=2, kind="stable"), Quota(self)
        for step, ranked in enumerate(order):
            ranked[:, 0] = np.where(quota.exceeded(step, ranked[:, 0]), ranked[:, 1], ranked[:, 0])
        return order[..., 0]

    def bad_chance(self) -> np.ndarray:
        """The true chance of a bad call, by step, user and pick."""
        in_time = ndtr(np.log(self.recording.objective / MEDIANS[self.standing]) / NOISE)
        return 1 - (1 - self._fails) * (1 - self._slows) * in_time

    def _unrecorded(self, index: int) -> np.ndarray:
        raise NotImplementedError("a closed loop has no calls until a router picks")


class Quota:
    """The providers' capacities as token buckets, for one router's run."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._buckets: dict[int, tuple[float, int]] = {}

    def admits(self, step: int, user: int, pick: int) -> bool:
        rate, service = self._world.capacities[step, user, pick], self._world.services[user, pick]
        if rate == np.inf:
            return True
        tokens, filled = self._buckets.get(service, (np.inf, step))
        tokens = min(tokens + rate * max(step - filled, 0), rate * BURST_STEPS)
        self._buckets[service] = tokens - (tokens >= 1), max(step, filled)
        return tokens >= 1

    def exceeded(self, step: int, picks: np.ndarray) -> np.ndarray:
        """Take each user's call, and mark those for which there is no room."""
        world, over = self._world, np.zeros(len(picks), bool)
        limited = world.users[world.capacities[step, world.users, picks] < np.inf]
        for user in np.roll(limited, step):
            over[user] = not self.admits(step, user, picks[user])
        return over
