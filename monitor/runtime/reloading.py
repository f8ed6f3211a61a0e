"""Take up a changed settings file without a restart."""

import asyncio
import logging
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from monitor.errors import TrustmonError
from monitor.settings import Settings

RELOADED = ("inputs", "objectives", "labels", "alerts", "routing")
LOOK_SECONDS = 1.0

log = logging.getLogger(__name__)


class Reloader:
    """Holds the settings in force. They change when their file does, or at SIGHUP."""

    def __init__(self, path: Path | None, load: Callable[[], Settings]) -> None:
        """`load` reads the file at `path`, under the process's variables and options."""
        self._path, self._load = path, load
        self._loaded = self._read()
        self.settings = load()

    async def run(self, apply: Callable[[Settings], object]) -> None:
        """Until cancelled, call `apply` with each new set of settings that is valid as a whole."""
        if self._loaded is None:  # there is no file, or it is a pipe, which can be read only once
            return
        asked = asyncio.Event()
        seen: bytes | None = self._loaded
        asyncio.get_running_loop().add_signal_handler(signal.SIGHUP, asked.set)
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(asked.wait(), LOOK_SECONDS)
            before, seen = seen, await asyncio.to_thread(self._read)
            # An editor empties a file before it writes it, and an empty file is valid.
            if asked.is_set() or (seen and seen == before != self._loaded):
                asked.clear()
                self._loaded = seen
                if settings := await asyncio.to_thread(self._reload):
                    self.settings = settings
                    apply(settings)

    def _read(self) -> bytes | None:
        with suppress(OSError):
            return self._path.read_bytes() if self._path and self._path.is_file() else None
        return None

    def _reload(self) -> Settings | None:
        # Not at the top, so that a mistake in the options shows without the wait for numba.
        from monitor.inputs.logs.catalog import log_formats
        from monitor.trust_monitor import TrustMonitor

        old = self.settings
        try:
            written = self._load()
            new = with_reloaded(old, written)
            log_formats(new.inputs.formats)  # these two check what loading does not
            TrustMonitor(new)
        except TrustmonError as error:
            log.error("The settings were not reloaded, and stay as they were: %s", error)
            return None
        except Exception:  # or no later change would be seen
            log.exception("The settings were not reloaded, and stay as they were")
            return None
        if waiting := _differences(new, written):
            log.warning("These settings change only at a restart: %s", ", ".join(waiting))
        log.info("Reloaded the settings: %s", ", ".join(_differences(old, new)) or "no change")
        return new if new != old else None


def with_reloaded(old: Settings, written: Settings) -> Settings:
    """The old settings, with all that can change while running taken from the written ones."""
    tables = {name: getattr(written, name) for name in RELOADED}
    timeout = {"stream_timeout": old.alerts.stream_timeout}  # the routes hold it
    return old.model_copy(update=tables | {"alerts": written.alerts.model_copy(update=timeout)})


def _differences(one: Settings, other: Settings) -> list[str]:
    return [
        f"{name}.{key}"
        for name, table in one
        for key, value in table
        if value != getattr(getattr(other, name), key)
    ]
