import json
import re
from pathlib import Path

import pytest
import yaml

from grafana.generator import FOLDER, generate

DASHBOARDS = {path.stem: json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.json"))}
each_dashboard = pytest.mark.parametrize("dashboard", DASHBOARDS.values(), ids=DASHBOARDS)


def variables_of(dashboard):
    return {variable["name"] for variable in dashboard["templating"]["list"]}


def test_the_committed_dashboards_are_what_the_generator_writes():
    committed = {path.name: path.read_text() for path in FOLDER.iterdir()}
    assert committed == generate(), "stale: run `python -m grafana.generator`"


@each_dashboard
def test_panels_fill_the_grid_without_gaps_or_overlaps(dashboard):
    cells = [
        (place["y"] + row, place["x"] + column)
        for place in (panel["gridPos"] for panel in dashboard["panels"])
        for row in range(place["h"])
        for column in range(place["w"])
    ]
    assert sorted(cells) == [divmod(cell, 24) for cell in range(len(cells))]


@each_dashboard
def test_every_panel_has_a_description_and_every_number_a_unit(dashboard):
    for panel in dashboard["panels"]:
        assert panel["description"].endswith("."), panel["title"]
        units = len(re.findall('"unit"', json.dumps(panel["fieldConfig"])))
        assert units == (len(panel["targets"]) if panel["type"] == "table" else 1), panel["title"]


@each_dashboard
def test_every_variable_is_both_declared_and_used(dashboard):
    used = set(re.findall(r"\$\{?([a-z]\w*)", json.dumps(dashboard)))
    assert used == variables_of(dashboard)


def test_links_lead_to_a_dashboard_that_has_their_variable():
    links = set(re.findall(r'"/d/([\w-]+)\?[^"]*&var-(\w+)=', json.dumps(DASHBOARDS)))
    assert links == {("trustmon-service", "service"), ("trustmon-callers", "user")}
    for uid, variable in links:
        assert variable in variables_of(DASHBOARDS[uid])


def test_the_data_source_knows_the_scrape_interval():
    def read(name):
        return yaml.safe_load(Path(FOLDER.parent, name).read_text())

    (source,) = read("provisioning/datasources/prometheus.yml")["datasources"]
    for name in ("prometheus.yml", "compose.yml"):
        interval = read(f"prometheus/{name}")["global"]["scrape_interval"]
        assert source["jsonData"]["timeInterval"] == interval
