"""Whether `explain` finds a simulated fault tied to one context value, and nothing else."""

from typing import Any

from monitor import TrustMonitor
from replay.evaluations.report import Table
from replay.simulation import Scenario, Simulation

FAILING_SHARES = (0.7, 0.2, 0.05)
CAUSE = {"version": ["v2"]}
FLEET = {
    "response_time": (0.01, 0.05),  # so that distance alone never makes a region's calls bad
    "regions": {"eu": (50.1, 8.7), "us": (39.0, -77.5), "asia": (1.3, 103.8)},
    "context": {"plan": ["free", "pro"], "version": ["v1", "v2", "v3"]},
}


def evaluate(seed: int, runs: int) -> Table:
    """In each run, 3 of 12 services fail on v2 for the second half of an hour."""
    answers: dict[str, list[list[dict[str, Any]]]] = {}
    for run in range(seed, seed + runs):
        names = [f"service-{number}" for number in range(12)]
        faulty = dict(zip(names, FAILING_SHARES, strict=False))
        incidents = [
            {"kind": "outage", "services": [name], "context": {"version": "v2"}}
            | {"share": share, "duration": "50%"}
            for name, share in faulty.items()
        ]
        scenario = Scenario.model_validate(
            {"fleet": FLEET | {"services": names}, "incidents": incidents}
        )
        monitor = TrustMonitor()
        monitor.observe(Simulation(scenario, run).table())
        for name in names:
            fault = f"{faulty[name]:.0%} of v2's calls fail" if name in faulty else "none"
            answers.setdefault(fault, []).append(monitor.explain(name)["findings"])
    rows = [
        {
            "fault": fault,
            "services": len(found),
            "names_v2_first": sum(bool(f) and f[0]["where"] == CAUSE for f in found),
            "names_anything_else": sum(any(x["where"] != CAUSE for x in f) for f in found),
        }
        for fault, found in answers.items()
    ]
    return Table("Explanations of simulated faults", rows)
