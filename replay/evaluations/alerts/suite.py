"""The experiments as one report."""

from collections.abc import Sequence
from pathlib import Path

from monitor.settings import Settings
from replay.datasets import wsdream
from replay.evaluations.alerts import drops, fleet, latency, production, rises
from replay.evaluations.report import Plot, Report, Table
from replay.simulation import load_scenario


def evaluate(
    settings: Settings,
    seeds: range,
    paths: list[Path],
    simulated: bool = True,
    scenarios: Sequence[str] = (),
) -> Report:
    """Run the experiment that each path's data is for, the simulated fleet and production days."""
    days = {name: load_scenario(name) for name in scenarios}  # first, so that a mistake shows early
    tables: dict[str, Table] = {}
    plots = {}
    for path in paths:
        if (path / "changes.csv").exists() or (path / "calls.parquet").exists():
            tables |= rises.evaluate(path, settings)
        elif (path / "faults.csv").exists() or (path / "calls.csv").exists():
            tables["latency"] = latency.evaluate(path, settings)
        else:
            tables["drops"] = drops.evaluate(wsdream.load(path), settings, seeds)
            plots["drops"] = _bars(tables["drops"], "false_alerts", "false alerts at equal recall")
    if simulated:
        tables = {"fleet": fleet.evaluate(settings, seeds), **tables}
        plots["fleet"] = _bars(tables["fleet"], "mean_delay", "mean delay (s)")
    if days:
        tables["production"] = production.evaluate(settings, seeds, days)
        plots["production"] = _bars(tables["production"], "mean_delay", "mean delay (s)")
    facts = {"seeds": list(seeds), "quiet_days": settings.alerts.quiet_days}
    return Report("alerts", tables, facts, plots)


def _bars(table: Table, column: str, label: str) -> Plot:
    names = [" ".join(cell for cell in row.values() if isinstance(cell, str)) for row in table.rows]
    values = [row[column] for row in table.rows]
    return Plot(table.title, "detector", label, {label: (names, values)})
