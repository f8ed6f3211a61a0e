"""Plots and drawings, at a size and in formats that suit a paper."""

import math
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any, Literal

import numpy as np

from monitor.formats import visible
from replay.evaluations.report.spreads import Spread

WIDTH = 7.0
"""In inches: a page's two columns."""
OURS = "trustmon"
MOST_MARKERS = 12
MOST_ON_A_CIRCLE = 10
# Okabe and Ito's colours, which the colour-blind can tell apart. Dashes and markers serve in grey.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#888888")
DASHES, MARKERS = ("--", "-.", ":", "-"), "s^vDPX<>p"
_STYLE: Any = {
    "text.parse_math": False,  # names come from users
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "svg.fonttype": "none",
}


@dataclass(frozen=True)
class Plot:
    """Named lines, each a sequence of x and one of y. Text for x gives bars instead.

    A y that is a `Spread` gets a band or a whisker, which reaches `sd` to either side.
    """

    title: str
    x_label: str
    y_label: str
    series: Mapping[str, tuple[Any, Any]]
    x_scale: Literal["linear", "log"] = "linear"
    band: str = "± one standard deviation over seeds"

    @property
    def lines(self) -> list[str]:
        """The names of its lines. Bars have none."""
        has_bars = any(isinstance(x, str) for xs, _ in self.series.values() for x in xs)
        return [] if has_bars else list(self.series)

    def save(self, paths: Iterable[Path], known: Sequence[str] = ()) -> None:
        """`known` are the lines of other figures, so that a name looks the same in all."""
        names = [x for xs, _ in self.series.values() for x in xs if isinstance(x, str)]
        names = list(dict.fromkeys(names))
        height = 1.3 + len(names) * (0.12 + 0.1 * len(self.series)) if names else 3.6
        has_legend = len(self.series) > 1 or not names
        with _figure(paths, height + 0.07 * len(self.series)) as figure:
            axes = figure.subplots()
            handles = list(self._bars(axes, names) if names else self._lines(axes, known))
            figure.suptitle(textwrap.fill(self.title, 85), fontsize="large")
            if any(np.isfinite(_numbers(ys)[1]).any() for _, ys in self.series.values()):
                axes.set_title(self.band, loc="right", fontsize="small", color="0.35")
            if has_legend and handles:
                labels = [_label(name) for name in self.series]
                columns = max(1, min(5, 100 // (8 + max(map(len, labels)))))
                place = {"loc": "outside lower center", "ncols": columns, "frameon": False}
                figure.legend(handles, labels, handlelength=3, **place)

    def _bars(self, axes: Any, names: list[str]) -> Iterator[Any]:
        thickness = 0.8 / len(self.series)
        for index, (colour, (xs, ys)) in enumerate(zip(cycle(COLOURS), self.series.values())):
            means, sds = _numbers(ys)
            places = [names.index(x) - 0.4 + (index + 0.5) * thickness for x in xs]
            whiskers = {"xerr": sds, "error_kw": {"lw": 0.8}} if np.isfinite(sds).any() else {}
            yield axes.barh(places, means, thickness, color=colour, **whiskers)
        axes.set_yticks(range(len(names)), map(_label, names))
        axes.set(xlabel=self.y_label, ylabel=self.x_label, ylim=(len(names) - 0.4, -0.6))
        axes.grid(axis="x", alpha=0.3)

    def _lines(self, axes: Any, known: Sequence[str]) -> Iterator[Any]:
        names = dict.fromkeys(name for name in (*known, *self.series) if name != OURS)
        styles = zip(cycle(COLOURS), cycle(DASHES), cycle(MARKERS))
        looks = dict(zip(names, styles, strict=False)) | {OURS: ("black", "-", "o")}
        for name, (xs, ys) in self.series.items():
            means, sds = _numbers(ys)
            colour, dash, marker = looks[name]
            look = {"color": colour, "ls": dash, "marker": marker, "ms": 3.5}
            look |= {"lw": 1.8, "zorder": 3} if name == OURS else {"lw": 1.1}
            yield from axes.plot(xs, means, markevery=-(-len(xs) // MOST_MARKERS) or 1, **look)
            axes.fill_between(xs, means - sds, means + sds, color=colour, alpha=0.15, lw=0)
        axes.set(xlabel=self.x_label, ylabel=self.y_label, xscale=self.x_scale)
        if self.x_scale == "log":
            axes.xaxis.set_major_formatter("{x:g}")  # its own writes powers as mathematics
        ticks = {x for xs, _ in self.series.values() for x in xs}
        if len(ticks) <= MOST_MARKERS and self.x_scale == "linear":
            axes.set_xticks(sorted(ticks))
        axes.set_ylim(bottom=max(axes.get_ylim()[0], 0))  # only a band goes under zero
        axes.grid(alpha=0.3)


@dataclass(frozen=True)
class Drawing:
    """A directed graph."""

    title: str
    nodes: Sequence[str]
    edges: Sequence[tuple[str, str]]
    marked: Sequence[str] = ()
    """The nodes that are estimated."""

    def save(self, paths: Iterable[Path]) -> None:
        places = self._places()
        with _figure(paths, max(4.5, 0.2 * len(places))) as figure:
            axes, boxes = figure.subplots(), {}
            for name, place in places.items():
                colour = "#f6d9a0" if name in self.marked else "#d8ebf7"
                boxes[name] = axes.text(
                    *place,
                    textwrap.fill(_label(name).replace("_", " "), 14),
                    bbox={"boxstyle": "round,pad=0.4", "fc": colour, "ec": "0.4"},
                    ha="center",
                    va="center",
                )
            for parent, child in self.edges:
                start, end = boxes[parent], boxes[child]
                # A bend keeps the two arrows of a cycle apart, and clears the nodes of a column.
                bend = 0.35 if places[parent][0] == places[child][0] else 0.06
                arrow = {
                    "arrowstyle": "-|>",
                    "color": "0.25",
                    "patchA": start.get_bbox_patch(),
                    "patchB": end.get_bbox_patch(),
                    "connectionstyle": f"arc3,rad={bend}",
                }
                axes.annotate("", end.get_position(), start.get_position(), arrowprops=arrow)
            axes.set(xlim=(-1.25, 1.25), ylim=(-1.15, 1.15), title=textwrap.fill(self.title, 85))
            axes.axis("off")

    def _places(self) -> dict[str, tuple[float, float]]:
        """A few nodes stand on a circle. Many stand in two columns, with the marked between."""
        if len(self.nodes) <= MOST_ON_A_CIRCLE:
            angles = np.linspace(0, 2 * np.pi, len(self.nodes), endpoint=False)
            return {n: (math.sin(a), math.cos(a)) for n, a in zip(self.nodes, angles, strict=True)}
        linked = (n for m in self.marked for edge in self.edges if m in edge for n in edge)
        rest = [name for name in dict.fromkeys([*linked, *self.nodes]) if name not in self.marked]
        return {
            name: (x, 1.1 - 2.2 * (index + 0.5) / len(column))
            for x, column in ((-1.0, rest[::2]), (0.0, self.marked), (1.0, rest[1::2]))
            for index, name in enumerate(column)
        }


def series(rows: Iterable[Mapping[str, Any]], x: str, y: str, **where: Any) -> tuple[list, list]:
    """Two columns of the rows that hold the values in `where`."""
    chosen = [row for row in rows if where.items() <= row.items()]
    return [row[x] for row in chosen], [row[y] for row in chosen]


@contextmanager
def _figure(paths: Iterable[Path], height: float) -> Iterator[Any]:
    import matplotlib  # slow to import
    from matplotlib.figure import Figure

    with matplotlib.rc_context(_STYLE):
        figure = Figure(figsize=(WIDTH, height), layout="constrained")
        yield figure
        for path in paths:
            figure.savefig(path, dpi=150)


def _numbers(ys: Iterable[Any]) -> np.ndarray:
    """The means, and the standard deviations or NaN."""
    pairs = [(y.mean, y.sd) if isinstance(y, Spread) else (y, math.nan) for y in ys]
    return np.array(pairs, float).reshape(-1, 2).T


def _label(name: str) -> str:
    name = visible(name)
    return name if len(name) <= 56 else f"{name[:27]}…{name[-28:]}"
