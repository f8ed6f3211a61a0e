"""What the HTTP server needs from the embedded mode and from a cluster alike."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, TypeVar

from monitor.inputs.calls import Batch, Receipt
from monitor.inputs.silences import Silence
from monitor.settings import Settings
from monitor.state.commits import Header

if TYPE_CHECKING:
    from monitor.trust_monitor import TrustMonitor

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class ShardHealth:
    """One shard's latest commit."""

    header: Header
    stored_bytes: int


@dataclass(frozen=True, slots=True)
class Health:
    """How the pipeline is doing. Its messages reach clients, so they hold no secrets."""

    dependencies: dict[str, str | None]
    """For each of `disk`, or `kafka` and `redis`: what is wrong with it, if anything."""
    shards: Sequence[ShardHealth]
    lag: int = 0
    """Input that waits to be learned: calls when embedded, Kafka records in a cluster."""
    missing: int = 0
    """Kafka records that retention removed before they were learned."""
    stale: str | None = None
    """Why the scores may be out of date, if they may be."""

    @property
    def problems(self) -> list[str]:
        """Why the server is not ready. Empty when it is."""
        return [f"{name}: {problem}" for name, problem in self.dependencies.items() if problem]

    @property
    def last_call(self) -> float:
        """When new calls were last committed, by the wall clock, or 0."""
        return max((shard.header.last_call for shard in self.shards), default=0.0)

    def doubt(self, stream_timeout: float) -> str | None:
        """Why the scores may not describe the present: they are stale, or calls have stopped."""
        silence = time.time() - self.last_call
        if not self.stale and self.last_call and silence > stream_timeout:
            return f"no call has been learned for {silence:,.0f} s"
        return self.stale

    @property
    def stored_bytes(self) -> int:
        return sum(shard.stored_bytes for shard in self.shards)


class Backend(Protocol):
    """Takes calls durably, and lends out the engines that have learned them."""

    async def start(self) -> None:
        """Load the state. A dependency that is away is no error: `health` reports it."""

    async def stop(self) -> None:
        """Finish what was submitted, and let go of everything."""

    async def submit(self, batch: Batch) -> Receipt:
        """Return once the calls, and the count of rejections, will survive a crash.

        Raises `OverloadedError` when too much is waiting, else `UnavailableError`.
        """

    async def retire(self, service: str) -> None:
        """Durably end a service's alerts, and stop offering it. Raises as `submit` does."""

    async def delete(self, service: str) -> None:
        """Durably forget a service. Raises as `submit` does."""

    def reconfigure(self, settings: Settings) -> None:
        """Take reloaded settings, from the next commit on."""

    async def silence(self, silence: Silence) -> None:
        """Durably give a silence to every shard. Raises as `submit` does."""

    async def unsilence(self, id: str) -> None:
        """Durably end a silence in every shard. Raises as `submit` does."""

    async def read(self, query: Callable[[Sequence["TrustMonitor"]], T], brief: bool = False) -> T:
        """Run a query on each shard's committed state, while none changes.

        It runs off the event loop, unless it is `brief` and need not wait. Two threads that hand
        the GIL to and fro take longer over such a query than it takes itself.
        """

    def health(self) -> Health:
        """Report what is already known, without waiting on anything."""
