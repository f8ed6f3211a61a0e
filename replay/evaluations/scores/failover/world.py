"""Pools of providers whose outcomes depend on what a router picks."""

from dataclasses import astuple, dataclass

import numpy as np
import pyarrow as pa
from scipy.special import ndtr

from replay.datasets.wsdream import EPOCH
from replay.evaluations.scores.recordings import Recording, pack
from replay.simulation.fleet import NOISE

MEDIANS = np.array([0.15, 0.25, 0.35, 0.45])
FAILURES = np.array([0.005, 0.04, 0.07, 0.12])
"""The primary is both the fastest and the most reliable, so returning to it matters."""
PROVIDERS, CALLERS = len(MEDIANS), 3
FAST_FAILURE, SLOWDOWN = 0.01, 3.0
WARM_UP, ONSET, RECOVERY = 0.1, 0.3, 0.6
"""As parts of a run."""


@dataclass(frozen=True)
class Fault:
    """What befalls the calls to a pool's first providers between onset and recovery."""

    fails: float = 0.0
    slows: float = 0.0
    callers: int = CALLERS
    providers: int = 1
    lasts: bool = False


FAULTS = {
    "steady": Fault(),
    "outage": Fault(fails=1),
    "errors": Fault(fails=0.3),
    "brownout": Fault(slows=0.5),
    "one_caller": Fault(fails=1, callers=1),
    "two_down": Fault(fails=1, providers=2),
    "lasting": Fault(fails=0.15, lasts=True),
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
        fails, slows, callers, providers, lasts = np.array([*map(astuple, faults)]).T[..., None]
        self.struck = (self.standing < providers) & (self.users[:, None] % CALLERS < callers)
        self.struck &= fails + slows > 0
        self.recovers = self.struck.any(axis=1) & (lasts[:, 0] == 0)
        step = np.arange(steps)[:, None, None]
        faulty = self.struck & (step >= self.onset) & ((step < self.recovery) | (lasts > 0))
        self._fails, self._slows = (
            np.maximum(FAILURES[self.standing], faulty * fails),
            faulty * slows,
        )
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

    def call(self, step: int, picks: np.ndarray) -> np.ndarray:
        """Make each user's call. Every router that makes a pick meets the same luck."""
        fails, slows = self._fails[step], self._slows[step]
        failed, slowed = (self._luck[step] < (fails, slows))[:, self.users, picks]
        seconds = self._seconds[step, self.users, picks] + SLOWDOWN * slowed
        return pack(
            user=self.users,
            service=self.services[self.users, picks],
            time=self.time(step),
            response_time=np.where(failed, FAST_FAILURE, seconds),
            ok=~failed,
        )

    def bad_chance(self) -> np.ndarray:
        """The true chance of a bad call, by step, user and pick."""
        in_time = ndtr(np.log(self.recording.objective / MEDIANS[self.standing]) / NOISE)
        return 1 - (1 - self._fails) * (1 - self._slows) * in_time

    def _unrecorded(self, index: int) -> np.ndarray:
        raise NotImplementedError("a closed loop has no calls until a router picks")
