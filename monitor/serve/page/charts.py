"""A service's history as the shapes of three charts, each in a box of 100 by 100."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta, tzinfo
from itertools import count, pairwise

import numpy as np
import pyarrow as pa

from monitor.formats import duration
from monitor.serve.page.period import Period, local
from monitor.serve.page.scene import Row
from monitor.views.steps import DAY, step_for

POINTS, MOST_TICKS, SHORTEST_AXIS = 180, 9, 600
# An axis of shares starts at the highest of these that shows every point, or 2% would not show.
_FLOORS = (0.96, 0.8, 0.0)


@dataclass(frozen=True, slots=True)
class Chart:
    """Paths by their style class, and the labels of the upright axis by their height."""

    paths: dict[str, str]
    labels: dict[float, str]
    limit: float | None = None
    """The height of a dashed line."""


class Charts:
    """`points` are those of `TrustMonitor.history`, and `limit` is the objective to draw."""

    def __init__(
        self, points: pa.Table, period: Period, now: float, limit: float | None, alerts: list[Row]
    ) -> None:
        self.points: list[Row] = points.to_pylist()
        self.step = self.points[0]["step"]
        self._columns = {
            name: points[name].to_numpy().astype(float) for name in points.schema.names
        }
        times = self._columns["time"]
        # What lies before a service's first call, or after the latest of all, is not worth room.
        self.start = times[0] if period.open else min(period.start, times[0])
        self.end = min(max(period.end, times[-1] + self.step), max(now, times[-1] + 1))
        self.start = min(self.start, self.end - SHORTEST_AXIS)
        self._ends = np.minimum(times + self.step, self.end)
        self.trust = self._trust(alerts)
        self.speed, self.traffic = self._speed(limit), self._traffic()

    def across(self, time: float) -> float:
        return across(time, self.start, self.end)

    def ticks(self, zone: tzinfo) -> Iterator[tuple[float, str]]:
        """Round times of the reader's clock, each with its place."""
        step = step_for(self.end - self.start, MOST_TICKS)
        midnight = local(self.start, zone).replace(hour=0, minute=0, second=0, microsecond=0)
        for moment in (midnight + timedelta(seconds=step * number) for number in count()):
            if moment.timestamp() > self.end:
                return
            if moment.timestamp() >= self.start:
                is_day = step >= DAY or not (moment.hour or moment.minute)
                yield (
                    self.across(moment.timestamp()),
                    f"{moment:%b %d}" if is_day else f"{moment:%H:%M}",
                )

    def _trust(self, alerts: list[Row]) -> Chart:
        shares, worst = self._columns["good_share"], self._columns["worst_good_share"]
        lowest = np.fmin.reduce(np.append(shares, worst), initial=1.0)
        floor = next(floor for floor in _FLOORS if lowest >= floor)

        def height(share: float) -> float:
            return 100 * (1 - share) / (1 - floor)

        # In a quiet minute one failure is all of the calls, and must not look like an outage.
        minutes, alerted = self._columns["worst_time"], np.zeros(len(shares), bool)
        for alert in alerts:
            until = alert["trouble_ended"] or alert["ended"] or np.inf
            alerted |= (minutes + 60 > alert["onset"]) & (minutes <= until)

        def dips(chosen: np.ndarray) -> str:
            return "".join(
                f"M{self.across(minutes[n] + 30):g},{height(shares[n]):.1f}V{height(worst[n]):.1f}"
                for n in np.flatnonzero(chosen & (worst < shares))
            )

        paths = {"blips": dips(~alerted), "dips": dips(alerted), "line": self._line(shares, height)}
        labels = {height(share): f"{share:.0%}" for share in np.linspace(floor, 1, 5)}
        return Chart(paths, labels)

    def _speed(self, limit: float | None) -> Chart | None:
        times = np.concatenate([self._columns["p50"], self._columns["p99"]])
        if np.isnan(times).all():
            return None
        marks = [digit * 10.0**power for power in range(-7, 6) for digit in (1, 2, 5)]
        first = max(np.searchsorted(marks, np.nanmin(np.append(times, limit or np.nan))) - 1, 0)
        marks = marks[
            first : np.searchsorted(marks, max(np.nanmax(times), limit or 0), "right") + 1
        ]

        def height(seconds: float) -> float:
            return 100 * math.log(marks[-1] / seconds) / math.log(marks[-1] / marks[0])

        paths = {name: self._line(self._columns[name], height) for name in ("p99", "p90", "p50")}
        labels = {height(mark): duration(mark) for mark in marks[:: -math.ceil(len(marks) / 6)]}
        return Chart(paths, labels, limit and height(limit))

    def _traffic(self) -> Chart:
        columns = self._columns
        # The minute that is still being filled is taken to have lasted a while, or it would spike.
        minutes = np.maximum(self._ends - columns["time"], 15) / 60
        stacked = {
            "unjudged": columns["calls"],
            "fine": columns["judged"],
            "slow": columns["judged"] - columns["good"],
            "failed": columns["failures"],
        }
        highest = (columns["calls"] / minutes).max()
        power = 10.0 ** math.floor(math.log10(highest))
        top = next(digit * power for digit in (1, 2, 4, 6, 8, 10, 20) if digit * power >= highest)
        paths = {
            name: self._line(calls / minutes, lambda rate: 100 * (1 - rate / top), filled=True)
            for name, calls in stacked.items()
        }
        return Chart(paths, {100 - 100 * part: _rate(top * part) for part in (0, 0.5, 1)})

    def _line(
        self, values: np.ndarray, height: Callable[[float], float], filled: bool = False
    ) -> str:
        """Level over each point, and broken where there is none."""
        known = np.flatnonzero(~np.isnan(values))
        times, ends = self._columns["time"][known], self._ends[known]
        breaks = [0, *np.flatnonzero(times[1:] > ends[:-1]) + 1, len(known)]
        path = ""
        for first, last in pairwise(breaks if len(known) else []):
            heights = [round(height(value), 1) for value in values[known[first:last]].tolist()]
            path += f"M{self.across(times[first]):g},{100 if filled else heights[0]:g}"
            for level, end in zip(heights, ends[first:last], strict=True):
                path += f"V{level:g}H{self.across(end):g}"
            path += "V100Z" * filled
        return path


def _rate(rate: float) -> str:
    size, unit = (1e6, "M") if rate >= 1e6 else (1e3, "k") if rate >= 1e4 else (1, "")
    return f"{rate / size:,g}{unit}"


def across(time: float, start: float, end: float) -> float:
    """How far along an axis a time lies, in percent."""
    return round(min(max(100 * float((time - start) / (end - start)), 0.0), 100.0), 2)
