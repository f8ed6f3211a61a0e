"""Keep a namespace's workers on the same settings."""

import json
import logging
import time
from typing import Any

from pydantic import ValidationError

from monitor.errors import SettingsError
from monitor.runtime.reloading import RELOADED
from monitor.settings import Settings
from monitor.state.commits import engine_settings
from monitor.state.redis import Namespace

# The latest reload wins, so that a Redis which has lost it cannot undo it.
_RENEW = """
local held = redis.call('GET', KEYS[1])
if held and held ~= ARGV[1] and (cjson.decode(held).reloaded or 0) >= tonumber(ARGV[3]) then
    return held
end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
"""

log = logging.getLogger(__name__)


class Agreement:
    """The workers' settings stand in Redis on a lease, which runs out when all have stopped.

    A worker that reloads its file puts the new settings there, and the others take them up.
    """

    def __init__(self, namespace: Namespace, settings: Settings) -> None:
        self._namespace = namespace
        self._lease = settings.cluster.session_timeout
        self._settings, self._ours, self._reloaded = settings, _shared(settings), 0

    def join(self) -> None:
        """Renew, after waiting for the lease of workers that may just have stopped."""
        deadline = time.monotonic() + self._lease + 1
        while (theirs := self._exchange()[0]) != self._ours:
            if time.monotonic() > deadline:
                raise self._refusal(theirs)
            time.sleep(0.5)

    def propose(self, settings: Settings) -> None:
        """Have the next renewal replace the lease's settings."""
        if (shared := _shared(settings)) != self._ours:
            self._reloaded = max(int(time.time()), self._reloaded + 1)
        self._settings, self._ours = settings, shared

    def renew(self) -> Settings:
        """Extend the lease, and return the settings that hold. Raise if they cannot be taken up."""
        theirs, self._reloaded = self._exchange()
        if differences := self._differences(theirs):
            if not set(differences) <= set(RELOADED):
                raise self._refusal(theirs)
            own = self._settings.alerts  # webhooks are secrets, so they are never in Redis
            tables = {name: theirs[name] for name in differences}
            tables["alerts"] = theirs["alerts"] | {"webhook": own.webhook, "webhooks": own.webhooks}
            try:
                self._settings = Settings(**dict(self._settings) | tables)
            except ValidationError:  # another release wrote them
                raise self._refusal(theirs) from None
            self._ours = theirs
            log.info("Took up another worker's reloaded settings: %s", ", ".join(differences))
        return self._settings

    def _exchange(self) -> tuple[dict[str, Any], int]:
        """Offer ours, and return the settings that hold the lease and when they were reloaded."""
        key = self._namespace.key("settings")
        ours = json.dumps(self._ours | {"reloaded": self._reloaded}, sort_keys=True)
        with self._namespace.errors():
            lease = int(self._lease * 1000)
            held = self._namespace.client.eval(_RENEW, 1, key, ours, lease, self._reloaded)
        theirs = json.loads(held or ours)
        return theirs, theirs.pop("reloaded", 0)

    def _differences(self, theirs: dict[str, Any]) -> list[str]:
        return sorted(n for n in theirs | self._ours if theirs.get(n) != self._ours.get(n))

    def _refusal(self, theirs: dict[str, Any]) -> SettingsError:
        return SettingsError(
            f"the running workers of namespace {self._namespace.name} have other settings for "
            f"{', '.join(self._differences(theirs))}: use theirs, stop them all first, or use a "
            "new --namespace"
        )


def _shared(settings: Settings) -> dict[str, Any]:
    decoding = {"inputs": settings.inputs.model_dump(mode="json")}
    return engine_settings(settings) | decoding | {"topic": settings.cluster.topic}
