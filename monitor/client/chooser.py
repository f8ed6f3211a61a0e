"""Order a group's services from the server's latest advice."""

import random
import time
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

from monitor.client.background import Background
from monitor.client.breaker import Breaker, reorder
from monitor.inputs.remote import Remote

NEWCOMERS_SHARE = 0.05
"""Of the calls, for candidates that the advice does not name."""
RETURN_SHARE = 0.05
"""Of the calls, where a slow start begins."""
_FORGOTTEN_AFTER = 600.0
_MOST_BREAKERS = 10_000


class Chooser:
    """Refreshes the advice for each group in use, and keeps it while the server is away."""

    def __init__(self, remote: Remote, user: str | None, interval: float) -> None:
        self._remote, self._user = remote, user
        self._asked: dict[str, float] = {}
        self._advice: dict[str, dict[str, Any]] = {}
        self._followers: dict[str, Follower] = {}
        self._breakers: dict[str, Breaker] = {}
        self._background = Background(self._refresh, interval)
        self._random = random.SystemRandom()  # leaves the host's seeded generator alone

    def ranked(self, group: str, candidates: Sequence[str]) -> list[str]:
        """Order the candidates at once, from what is known."""
        is_new = group not in self._asked
        self._asked[group] = now = time.monotonic()
        self._background.start()
        if is_new:
            self._background.hurry()
        follower = self._followers.get(group) or self._followers.setdefault(group, Follower())
        breakers = {service: self.breaker(service) for service in candidates}
        return follower.rank(self._advice.get(group, {}), breakers, self._random, now)

    def breaker(self, service: object) -> Breaker:
        """A service's breaker. Among ever new names, all start afresh now and then."""
        if (found := self._breakers.get(name := str(service))) is None:
            if len(self._breakers) >= _MOST_BREAKERS:
                self._breakers = {}
            found = self._breakers.setdefault(name, Breaker())
        return found

    def close(self) -> None:
        self._background.stop()

    def _refresh(self) -> None:
        failure = None
        for group, asked in self._asked.copy().items():
            if time.monotonic() - asked > _FORGOTTEN_AFTER:
                del self._asked[group]
                self._advice.pop(group, None)
                self._followers.pop(group, None)
                continue
            query = urlencode({"group": group} | ({"user": self._user} if self._user else {}))
            try:
                answer = self._remote.get(f"/v1/choose?{query}")
                self._advice[group] = {
                    "services": [str(entry["service"]) for entry in answer["services"]],
                    "explore": {str(e["service"]): float(e["share"]) for e in answer["explore"]},
                    "all_bad": bool(answer.get("all_bad")),
                }
            except Exception as error:  # one group's fault must not starve the others
                failure = error
        if failure:
            raise failure


class Follower:
    """Follows one group's advice, with a slow start for the service that trouble drove it from.

    The advice only probes that one, so its recovery would take long to show. Here each good call
    multiplies its share by what that call proves: much after an outage, little after a few errors.
    """

    def __init__(self) -> None:
        self._home: str | None = None
        """The advice's first service, or an earlier one whose strikes have yet to wear off."""
        self._owed = 0.0
        """The calls that are due to it. Evenly spaced, they find a recovery in half the time."""

    def rank(
        self,
        advice: dict[str, Any],
        breakers: Mapping[str, Breaker],
        dice: random.Random,
        now: float,
    ) -> list[str]:
        """Order the candidates, which are the keys of `breakers`."""
        home, advised = self._home, advice.get("services", ())
        if home is None or home not in breakers or not breakers[home].strikes:
            self._home = next((service for service in advised if service in breakers), None)
        elif home in advised and (share := advice["explore"].get(home)):
            self._owed += RETURN_SHARE * breakers[home].healing
            if share <= RETURN_SHARE or self._owed >= 1:  # more than a probe's share stays as it is
                others = {name: its for name, its in advice["explore"].items() if name != home}
                advice = advice | {"explore": {home: float(self._owed >= 1)} | others}
        order = reorder(follow(advice, list(breakers), dice), breakers, now)
        if order[:1] == [self._home]:
            self._owed = 0.0
        return order


def follow(advice: dict[str, Any], candidates: Sequence[str], dice: random.Random) -> list[str]:
    """Put the best candidate first, or now and then one about which too little is known."""
    allowed = dict.fromkeys(candidates)
    order = [service for service in advice.get("services", ()) if service in allowed]
    shares = {s: share for s, share in advice.get("explore", {}).items() if s in allowed}
    known = {*order, *shares}
    newcomers = [service for service in allowed if service not in known]
    budget = 0.5 if advice.get("all_bad") else NEWCOMERS_SHARE
    shares |= {service: budget / len(newcomers) for service in newcomers}
    order = list(dict.fromkeys([*order, *newcomers, *allowed]))
    draw = dice.random()
    for service, share in shares.items():
        if (draw := draw - share) < 0:
            return [service, *(other for other in order if other != service)]
    return order
