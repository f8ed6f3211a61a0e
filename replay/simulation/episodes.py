"""Give incidents their names and times: the ground truth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from monitor.errors import SettingsError
from replay.simulation.scenario import Incident

MAX_INVENTED = 20_000_000
"""They may all fall into one batch, so this bounds memory."""


@dataclass(frozen=True)
class Stage:
    """Who appears in a stream, and when it runs."""

    users: Sequence[str]
    services: Sequence[str]
    start: float
    end: float

    def seconds(self, length: float | str) -> float:
        return _part(length) * (self.end - self.start) if isinstance(length, str) else length


@dataclass(frozen=True)
class Episode:
    """An incident as it happens, in Unix seconds. None stands for all services or users."""

    incident: Incident
    services: list[str] | None
    users: list[str] | None
    start: float
    end: float

    def truth(self, shift: float = 0.0) -> dict[str, Any]:
        """Describe it for JSON, in a stream whose times were moved by `shift`."""
        how = self.incident.model_dump(exclude={"services", "users", "start", "duration"})
        when = {"start": self.start + shift, "end": self.end + shift}
        return (
            {"kind": self.incident.kind, "services": self.services, "users": self.users}
            | when
            | how
        )


def plan(incidents: Sequence[Incident], stage: Stage, seed: int = 0) -> list[Episode]:
    """Pick whom each incident strikes and when. No one is picked twice while others are left."""
    random = np.random.default_rng([seed, 1])
    services, users = _Deck(stage.services, "service", random), _Deck(stage.users, "user", random)
    episodes = []
    for incident in incidents:
        struck, callers = services.deal(incident.services), users.deal(incident.users)
        if incident.identities:
            callers = [f"sybil-{number}" for number in range(incident.identities)]
        if incident.reports:
            struck, callers = struck or list(stage.services), callers or list(stage.users)
            periods = (
                min(stage.seconds(incident.duration), stage.end - stage.start) / incident.period
            )
            if incident.reports * len(struck) * periods > MAX_INVENTED:
                raise SettingsError(f"the {incident.kind} would invent over {MAX_INVENTED:,} calls")
        subjects = [(struck, callers)]
        if isinstance(incident.start, tuple):
            earliest, latest = sorted(map(stage.seconds, incident.start))
            if struck:
                subjects = [([name], callers) for name in struck]
            elif callers:
                subjects = [(None, [name]) for name in callers]
        else:
            earliest = latest = stage.seconds(incident.start)
        if latest > (length := stage.end - stage.start):
            raise SettingsError(
                f"the {incident.kind} starts at {latest:g} s, but the calls span only {length:g} s"
            )
        for subject in subjects:
            start = stage.start + random.uniform(earliest, latest)
            end = min(start + stage.seconds(incident.duration), stage.end)
            episodes.append(Episode(incident, *subject, start, end))
    return sorted(episodes, key=lambda episode: episode.start)


class _Deck:
    """Names in a shuffled circle."""

    def __init__(self, names: Sequence[str], noun: str, random: np.random.Generator) -> None:
        self._names = [names[index] for index in random.permutation(len(names))]
        self._noun = noun

    def deal(self, wanted: list[str] | int | str | None) -> list[str] | None:
        if wanted is None or wanted == "100%":
            return None
        if isinstance(wanted, list):
            if unknown := sorted(set(wanted).difference(self._names)):
                known = ", ".join(map(repr, sorted(self._names)[:3]))
                raise SettingsError(f"no {self._noun} is named {unknown[0]!r}; some are {known}")
            return wanted
        have = len(self._names)
        count = max(1, round(_part(wanted) * have)) if isinstance(wanted, str) else wanted
        if count > have:
            raise SettingsError(f"an incident needs {count} {self._noun}s, but there are {have}")
        dealt = self._names[:count]
        self._names = self._names[count:] + dealt
        return sorted(dealt)


def _part(percent: str) -> float:
    return float(percent.removesuffix("%")) / 100
