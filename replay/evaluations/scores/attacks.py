"""Dishonest reports and real outages, worked into the second half of a recording."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pyarrow as pa

from monitor.errors import InputError
from replay.evaluations.scores.recordings import Recording
from replay.simulation.episodes import Episode, Stage, plan
from replay.simulation.injection import inject
from replay.simulation.scenario import KINDS, Incident

HONEST_SLICES = 12
TARGETS = 75
COVER = 4
"""The honest reports with which a careful identity pads each lie."""


@dataclass(frozen=True)
class Attack:
    """An incident of the simulator, and the services at which it aims."""

    incident: dict[str, Any] = field(default_factory=dict)
    victims: Literal["good", "bad"] = "good"
    """Good services are run down, and bad ones praised."""
    padded: bool = False
    """New identities also file true reports, from the start."""
    waits: bool = False
    """The lies begin halfway."""


ATTACKS = {
    "random": Attack({"kind": "random-reports", "services": None}),
    "collusion": Attack({"kind": "collusion"}),
    "flood": Attack({"kind": "flood"}),
    "sybil": Attack({"kind": "sybil"}),
    "collusion-praise": Attack({"kind": "collusion", "effect": "praise"}, "bad"),
    "flood-praise": Attack({"kind": "flood", "effect": "praise"}, "bad"),
    "sybil-praise": Attack({"kind": "sybil", "effect": "praise"}, "bad"),
    "random-half-honest": Attack({"kind": "random-reports", "services": None, "share": 0.5}),
    "collusion-half-honest": Attack({"kind": "collusion", "share": 0.5}),
    "sybil-padded": Attack({"kind": "sybil"}, padded=True),
    "sybil-aged": Attack({"kind": "sybil"}, padded=True, waits=True),
}
OUTAGES = {
    "outage": Attack({"kind": "outage"}),
    "wide-outage": Attack({"kind": "outage", "services": "50%"}),
}
"""Every user sees the targets fail, or half of all services."""


class Battlefield:
    """One seed's observed calls, and the good and bad services that attacks aim at."""

    def __init__(self, recording: Recording, density: float, seed: int) -> None:
        self.onset, self.seed = min(HONEST_SLICES, recording.slices // 2), seed
        if self.onset < 2:
            raise InputError("an attack needs four slices or more; use dataset 2 or a longer log")
        self.real_users = len(recording.users)
        sybils = pa.array(f"sybil-{number}" for number in range(KINDS["sybil"]["identities"]))
        edges = recording.edges[: 2 * self.onset + 1]
        self.recording = replace(recording.with_users(sybils), edges=edges)
        self._observed, self._spare = [], {}
        good, calls = np.zeros((2, len(recording.services)))
        for index in range(2 * self.onset):
            every_call = recording.read(index)
            observed, withheld = recording.split(index, every_call, density, seed)
            self._observed.append(observed)
            if index >= self.onset:
                self._spare[index] = withheld
            good += np.bincount(every_call["service"], recording.good(every_call), len(good))
            calls += np.bincount(every_call["service"], minlength=len(calls))
        busy = calls >= max(np.median(calls) / 2, 1)
        random, count = np.random.default_rng([seed, 7]), min(TARGETS, -(-len(calls) // 20))
        self.targets = {
            kind: random.permutation(np.flatnonzero(busy & fits))[:count]
            for kind, fits in (("good", good >= 0.9 * calls), ("bad", good <= 0.1 * calls))
        }
        if not len(self.targets["good"]):
            raise InputError("no service has 90% good calls to attack; check --objective")

    def episode(self, attack: Attack) -> Episode:
        """Pick the attackers and the times."""
        edges, services = self.recording.edges, self.recording.services
        start = edges[self.onset + attack.waits * (self.onset // 2)]
        details = {
            "services": services.take(self.targets[attack.victims]).to_pylist(),
            "start": start - edges[0],
            "duration": edges[-1] - start,
            "period": max((edges[-1] - edges[self.onset]) / self.onset, 1e-3),
            "delay": 20 * self.recording.objective,
        }
        users = self.recording.users[: self.real_users].to_pylist()
        stage = Stage(users, services.to_pylist(), edges[0], edges[-1])
        return plan([Incident(**details | attack.incident)], stage, self.seed)[0]

    def slices(self, attack: Attack | None) -> Iterator[np.ndarray]:
        """Give each slice's calls, as they were or under attack."""
        if attack is None:
            yield from self._observed
            return
        yield from self._observed[: self.onset]
        later = self._observed[self.onset :]
        if attack.padded:
            later = [self._pad(index) for index in range(self.onset, 2 * self.onset)]
        bare = replace(self.recording, traits={}, context={})  # a call's row stands for its context
        tables = (bare.table(calls).append_column("row", [calls["row"].copy()]) for calls in later)
        batches = (batch for table in tables for batch in table.to_batches())
        for batch in inject(batches, [self.episode(attack)], self.seed):
            yield self.recording.calls(batch)

    def _pad(self, index: int) -> np.ndarray:
        """Have the new identities report withheld calls as their own."""
        random, spare = np.random.default_rng([self.seed, index, 8]), self._spare[index]
        count = COVER * KINDS["sybil"]["reports"] * len(self.targets["good"])
        true = random.choice(spare, count)
        true["user"] = random.integers(self.real_users, len(self.recording.users), count)
        true["row"] = -1
        start, end = self.recording.edges[index : index + 2]
        true["time"] = random.uniform(start, end, count)
        calls = np.concatenate([self._observed[index], true])
        return calls[np.argsort(calls["time"], kind="stable")]
