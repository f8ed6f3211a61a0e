"""What the demo shows: a screen that updates in place or, with no terminal, a log."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.compute as pc
from rich.console import Console, Group
from rich.live import Live
from rich.text import Text

from monitor.views.formats import plural
from replay.replayer import screen
from replay.replayer.truth import describe
from replay.simulation import Episode

LOG_SECONDS = 10
LOG_ALERTS = 3
"""The most alerts that one refresh writes out."""
LATEST_ALERTS = 1000
RESERVED_LINES = 9
"""For the heading, the table's own, and one alert."""


@dataclass(frozen=True)
class Frame:
    """The state of the demo at one moment."""

    services: pa.Table
    alerts: pa.Table
    calls: int
    stream: str
    elapsed: float
    happening: Sequence[Episode]

    @property
    def recent_alerts(self) -> list[screen.Row]:
        """Those that fire, and the latest of those that ended."""
        firing = pc.field("ended").is_null()
        ended = self.alerts.filter(~firing).sort_by("ended")[-LATEST_ALERTS:]
        return ended.to_pylist() + self.alerts.filter(firing).to_pylist()

    @property
    def status(self) -> str:
        firing = plural(self.alerts["ended"].null_count, "alert")
        calls, services = plural(self.calls, "call"), plural(len(self.services), "service")
        return f"{calls} to {services} ({self.stream}), {firing} firing"

    def ranking(self, alerts: list[screen.Row], lines: int) -> screen.Table:
        """Share out some lines among the groups."""
        groups = max(1, min(pc.count_distinct(self.services["group"]).as_py(), lines // 4))
        top = max(1, (lines // groups - 2) * 3 // 4)
        return screen.ranking(self.services, alerts, top, groups)


@contextmanager
def open_view(console: Console, url: str) -> Iterator[Callable[[Frame], None]]:
    heading = Text.assemble(
        ("trustmon demo", "bold"),
        "  Open ",
        (url, f"bold cyan link {url}"),
        ("  Ctrl-C stops", "dim"),
    )
    if not console.is_interactive:
        console.width = 100
        console.print(heading)
        yield _Log(console).show
        return
    with Live(heading, console=console, auto_refresh=False, vertical_overflow="crop") as live:
        yield lambda frame: live.update(_screen(heading, frame, console.height), refresh=True)


def _screen(heading: Text, frame: Frame, height: int) -> Group:
    alerts = frame.recent_alerts
    story = [_story(episode) for episode in frame.happening[:1]] or [Text()]
    story[0].no_wrap, story[0].overflow = True, "ellipsis"
    return Group(
        heading,
        Text(frame.status),
        *story,
        frame.ranking(alerts, height - RESERVED_LINES),
        Text(),
        *(screen.alert_line(alert, dated=False) for alert in screen.newest(alerts, screen.SHOWN)),
    )


def _story(episode: Episode) -> Text:
    return Text(f"Simulating {describe(episode)}", "magenta")


class _Log:
    """Writes what is new as it happens, and the ranking now and then while it changes."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._told: set[tuple[str, bool]] = set()
        self._happening: Sequence[Episode] = ()
        self._ranked_at, self._ranked_calls = -math.inf, 0

    def show(self, frame: Frame) -> None:
        alerts = frame.recent_alerts
        news = [a for a in alerts if (a["id"], a["ended"] is None) not in self._told]
        lines = [_story(episode) for episode in frame.happening if episode not in self._happening]
        lines += [screen.alert_line(a, dated=False) for a in screen.newest(news, LOG_ALERTS)]
        self._told = {(alert["id"], alert["ended"] is None) for alert in alerts}
        self._happening = frame.happening
        for line in lines:
            self._console.print(line, soft_wrap=True)
        if frame.calls > self._ranked_calls and frame.elapsed >= self._ranked_at + LOG_SECONDS:
            self._ranked_at, self._ranked_calls = frame.elapsed, frame.calls
            self._console.print(Text(f"\nAfter {frame.elapsed:.0f} s: {frame.status}"))
            self._console.print(frame.ranking(alerts, lines=20), "")
