"""Which service of a group a user should call next, and which to fall back on."""

from dataclasses import dataclass

from monitor.errors import InputError
from monitor.inputs.calls import DEFAULT_USER, UNGROUPED
from monitor.views.services import list_services
from monitor.views.shards import Shards

BUDGET = 0.05
"""The most of a user's calls that go first to a service other than the best."""
BAD = 0.5
"""Under this trust, a service is more likely to disappoint than not."""


@dataclass(frozen=True, slots=True)
class Candidate:
    """A service, with the user's own forecast for it."""

    service: str
    trust: float
    response_time: float | None


@dataclass(frozen=True, slots=True)
class Probe:
    """A service that needs evidence, and the share of calls that should try it first."""

    service: str
    share: float


@dataclass(frozen=True, slots=True)
class Choice:
    """An answer that holds no randomness, so a client may cache it and still explore."""

    group: str
    user: str
    services: list[Candidate]
    """The order in which to try them."""
    explore: list[Probe]
    all_bad: bool
    """The group has services, and this user can trust none of them."""


def choose(shards: Shards, group: str, user: str | None = None) -> Choice:
    """Order a group's services for a user. An unknown group has none."""
    if group == UNGROUPED:
        raise InputError("ungrouped services are not alternatives: give their calls a `group`")
    user = user or DEFAULT_USER
    columns = ["service", "personal_trust", "personal_response_time", "refused", "retired"]
    rows = list_services(shards, group, user).select(columns).to_pylist()
    rows = [row for row in rows if not row["retired"]]
    services = [
        Candidate(row["service"], row["personal_trust"], row["personal_response_time"])
        for row in rows
        if not row["refused"]
    ]
    others = [row for row in rows if not services or row["service"] != services[0].service]
    explore = [Probe(row["service"], BUDGET / len(others)) for row in others]
    all_bad = bool(rows) and all(service.trust < BAD for service in services)
    return Choice(group, user, services, explore, all_bad)
