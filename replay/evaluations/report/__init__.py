"""What an evaluation found, and the one way to show it: as tables, as JSON and as figures."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rich.console import Console

from monitor.errors import SettingsError
from replay.evaluations.report.figures import Drawing, Plot, series
from replay.evaluations.report.spreads import Spread, over_runs
from replay.evaluations.report.tables import Table, cell, literal, plain

__all__ = ["Drawing", "Plot", "Report", "Spread", "Table", "over_runs", "series"]


@dataclass(frozen=True)
class Report:
    """An evaluation's tables and figures, by their keys in JSON and their file names."""

    name: str
    tables: Mapping[str, Table]
    facts: Mapping[str, Any] = field(default_factory=dict)
    """How it was run and what was left out."""
    plots: Mapping[str, Plot | Drawing] = field(default_factory=dict)

    def show(
        self,
        as_json: bool = False,
        plots: Path | None = None,
        formats: Sequence[str] = ("png",),
        tables: Path | None = None,
    ) -> None:
        """Print the report, and save its figures and tables if given folders for them."""
        try:
            if as_json:
                print(json.dumps(self.to_dict(), indent=2))
            else:
                self._print()
        finally:  # a reader that leaves early, as `head` does, must not cost a long run its files
            self._save(plots, formats, tables)

    def _save(self, plots: Path | None, formats: Sequence[str], tables: Path | None) -> None:
        try:
            if plots:
                plots.mkdir(parents=True, exist_ok=True)
                lines: list[str] = []
                for key, plot in self.plots.items():
                    paths = [plots / f"{self.name}-{key}.{suffix}" for suffix in formats]
                    if isinstance(plot, Plot):
                        plot.save(paths, lines)
                        lines += plot.lines
                    else:
                        plot.save(paths)
            if tables:
                tables.mkdir(parents=True, exist_ok=True)
                for key, table in self.tables.items():
                    (tables / f"{self.name}-{key}.csv").write_bytes(table.to_csv())
                    if not table.detail:
                        (tables / f"{self.name}-{key}.tex").write_text(table.to_latex(), "utf-8")
        except OSError as error:
            raise SettingsError(f"cannot save {error.filename}: {error.strerror}") from error

    def to_dict(self) -> dict[str, Any]:
        """The facts and each table's rows, in JSON's types."""
        tables = {key: table.rows for key, table in self.tables.items()}
        return plain({"evaluation": self.name, **self.facts, **tables})

    def _print(self) -> None:
        # A figure must never be cut short, so a narrow terminal wraps the lines instead.
        console = Console(width=1000, highlight=False)
        for table in self.tables.values():
            if not table.detail:
                console.print(literal(table.title), style="bold")
                console.print(table.to_rich())
                console.print()
        for key, fact in plain(self.facts).items():
            console.print(literal(f"{key.replace('_', ' ')}: {_words(fact)}"), style="dim")


def _words(fact: Any) -> str:
    if isinstance(fact, dict):
        return "; ".join(f"{key.replace('_', ' ')} {_words(item)}" for key, item in fact.items())
    return ", ".join(map(_words, fact)) if isinstance(fact, list) else cell(fact, "g")
