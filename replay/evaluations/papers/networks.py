"""The experiments on the two networks that a given input allows."""

from pathlib import Path

from replay.datasets.attribute_table import read_attributes
from replay.datasets.wsdream import is_wsdream, load
from replay.evaluations.papers import attributes, dependencies, explanations, incidents
from replay.evaluations.report import Drawing, Plot, Report, Table, series


def evaluate(
    path: Path | None,
    trust: str = "trust",
    runs: int = 5,
    seed: int = 0,
    decimal: str | None = None,
    draws: int = 30,
) -> Report:
    """Evaluate on WS-DREAM and simulated faults, on a table of attributes, or on faults alone."""
    tables: dict[str, Table] = {}
    plots: dict[str, Plot | Drawing] = {}
    if path and not is_wsdream(path):
        table, trust = read_attributes(path, trust, decimal)
        tables, drawings = attributes.evaluate(table, trust, seed)
    else:
        if path:
            dataset = load(path)
            tables, plots = dependencies.evaluate(dataset, draws, seed)
            table, others = attributes.describe_services(dataset, seed)
            estimates, drawings = attributes.evaluate(table, "trust", seed, others)
            tables |= estimates
        tables["explanations"] = explanations.evaluate(seed, runs)
        tables["incident_explanations"] = incidents.evaluate(seed, runs)
        rows = tables["explanations"].rows
        keys = ("services", "names_v2_first", "names_anything_else")
        bars = {key.replace("_", " "): series(rows, "fault", key) for key in keys}
        plots["explanations"] = Plot(tables["explanations"].title, "fault", "services", bars)
    if path:
        rows = [row for row in tables["trust_estimates"].rows if row["validation"] == "10-fold"]
        names = [
            " ".join(str(r[key]) for key in ("method", "discretization", "bins") if key in r)
            for r in rows
        ]
        bars = {key.upper(): (names, [row[key] for row in rows]) for key in ("mae", "rmse")}
        plots["trust"] = Plot(
            "Trust estimated from the other attributes", "", "error in trust", bars
        )
        plots |= drawings
    return Report("networks", tables, {"seed": seed}, plots)
