"""Show results to a person."""

from collections.abc import Iterable

from rich import box
from rich.table import Table
from rich.text import Text

from replay.benchmarks.frame.results import Result

VERDICTS = {None: Text(), True: Text("met", "green"), False: Text("MISSED", "bold red")}


def results_table(results: Iterable[tuple[str, Result]]) -> Table:
    table = Table("Case", "What", box=box.SIMPLE_HEAD, pad_edge=False)
    for title in ("Measured", "Peer", "Ratio", "Spread", "Target", ""):
        table.add_column(title, justify="right", no_wrap=title != "Peer")
    for case, result in results:
        suffix = "x" if result.peer else result.unit
        bounds = ((">=", result.at_least), ("<=", result.at_most))
        table.add_row(
            case,
            Text(result.what),
            f"{_figure(result.value)} {result.unit}",
            Text(f"{result.peer.name} {_figure(result.peer.value)}" if result.peer else ""),
            "" if result.ratio is None else f"{_figure(result.ratio)} x",
            " to ".join(map(_figure, result.spread or ())),
            ", ".join(f"{sign} {_figure(n)} {suffix}" for sign, n in bounds if n is not None),
            VERDICTS[result.met],
        )
    return table


def _figure(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
