"""How far the shards are behind the topic of calls."""

from collections import deque
from collections.abc import Sequence

from monitor.cluster.progress import Progress
from monitor.state.commits import Header

STALE_AFTER = 10.0


class Freshness:
    """Remembers where the topic's partitions ended lately."""

    def __init__(self) -> None:
        self._seen: deque[tuple[float, dict[str, int]]] = deque()

    def note(self, ends: dict[str, int], now: float) -> None:
        self._seen.append((now, ends))
        while len(self._seen) > 1 and self._seen[1][0] <= now - STALE_AFTER:
            self._seen.popleft()

    def lag(self, shards: Sequence[Progress]) -> int:
        """How many records some shard has yet to learn."""
        return _waiting(self._seen[-1][1], shards) if self._seen else 0

    def doubt(
        self, headers: Sequence[Header], shards: Sequence[Progress], now: float
    ) -> str | None:
        """Why the scores may be out of date, if they may be."""
        for shard, header in enumerate(headers):
            if now - header.time > STALE_AFTER:
                return f"no worker is learning shard {shard}"
        if self._seen and _waiting(self._seen[0][1], shards):
            return f"the workers are {self.lag(shards)} records behind"
        return None


def _waiting(ends: dict[str, int], shards: Sequence[Progress]) -> int:
    return sum(
        max(end - min(shard.mark(source).offset for shard in shards), 0)
        for source, end in ends.items()
    )
