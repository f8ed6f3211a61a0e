"""Keep a namespace's workers on the same settings."""

import json
import time
from typing import Any

from monitor.errors import SettingsError
from monitor.settings import Settings
from monitor.state.redis import Namespace, redis_errors

_UNSHARED: Any = {"serve": True, "cluster": True, "alerts": {"webhook"}}
_FRONTS_OWN = {"inputs", "methods", "topic"}
_RENEW = """
local held = redis.call('GET', KEYS[1])
if held ~= ARGV[1] then
  if held and redis.call('EXISTS', KEYS[2]) == 1 then return held end
  redis.call('SET', KEYS[1], ARGV[1])
end
redis.call('SET', KEYS[2], '', 'PX', ARGV[2])
"""


class Agreement:
    """The workers' settings stand in Redis, and can change only when their lease has run out."""

    def __init__(self, namespace: Namespace, settings: Settings) -> None:
        self._namespace = namespace
        self._lease = settings.cluster.session_timeout
        shared = settings.model_dump(mode="json", exclude=_UNSHARED)
        self._ours = shared | {"topic": settings.cluster.topic}

    def join(self) -> None:
        """Renew, after waiting for the lease of workers that may just have stopped."""
        deadline = time.monotonic() + self._lease + 1
        while self._differences() and time.monotonic() < deadline:
            time.sleep(0.5)
        self.renew()

    def renew(self) -> None:
        """Extend the lease, or raise if workers with other settings hold it."""
        if differences := self._differences():
            raise SettingsError(
                f"the running workers of namespace {self._namespace.name} have other settings for "
                f"{', '.join(differences)}: use theirs, stop them all first, or use a new "
                "--namespace"
            )

    def _differences(self) -> list[str]:
        keys = map(self._namespace.key, ("settings", "lease"))
        ours = json.dumps(self._ours, sort_keys=True)
        with redis_errors():
            held = self._namespace.client.eval(_RENEW, 2, *keys, ours, int(self._lease * 1000))
        theirs = json.loads(held or ours)
        return sorted(key for key in theirs | self._ours if theirs.get(key) != self._ours.get(key))


def workers_settings(namespace: Namespace, settings: Settings) -> Settings:
    """A front's settings with the workers' for the engine, so that all fronts answer alike."""
    with redis_errors():
        theirs = json.loads(namespace.client.get(namespace.key("settings")) or "{}")
    own = {name: getattr(settings, name) for name in Settings.model_fields}
    try:
        return Settings(**own | {key: theirs[key] for key in theirs.keys() - _FRONTS_OWN})
    except ValueError:
        raise SettingsError(
            "the workers' settings are another version's: upgrade trustmon"
        ) from None
