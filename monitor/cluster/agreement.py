"""Keep a namespace's workers on the same settings."""

import json
import time

from monitor.errors import SettingsError
from monitor.settings import Settings
from monitor.state.commits import engine_settings
from monitor.state.redis import Namespace

_RENEW = """
local held = redis.call('GET', KEYS[1])
if held and held ~= ARGV[1] then return held end
redis.call('SET', KEYS[1], ARGV[1], 'PX', ARGV[2])
"""


class Agreement:
    """The workers' settings stand in Redis on a lease, which runs out when all have stopped."""

    def __init__(self, namespace: Namespace, settings: Settings) -> None:
        self._namespace = namespace
        self._lease = settings.cluster.session_timeout
        decoding = {"inputs": settings.inputs.model_dump(mode="json")}
        self._ours = engine_settings(settings) | decoding | {"topic": settings.cluster.topic}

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
        key = self._namespace.key("settings")
        ours = json.dumps(self._ours, sort_keys=True)
        with self._namespace.errors():
            held = self._namespace.client.eval(_RENEW, 1, key, ours, int(self._lease * 1000))
        theirs = json.loads(held or ours)
        return sorted(n for n in theirs | self._ours if theirs.get(n) != self._ours.get(n))
