"""The source of grafana/dashboards/. `python -m grafana.generator` rewrites that folder."""

from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from grafana.generator import callers, fleet, models, pipeline, service

FOLDER = Path(__file__).parents[1] / "dashboards"


def generate() -> dict[str, str]:
    """Each dashboard's JSON, by the name of its file."""
    encoder = JSONEncoder(indent=2, sort_keys=True)
    dashboards = [module.build().build() for module in (fleet, service, callers, models, pipeline)]
    return {f"{dashboard.uid}.json": encoder.encode(dashboard) + "\n" for dashboard in dashboards}
