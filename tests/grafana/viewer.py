"""Asks Prometheus what Grafana would ask it for a dashboard."""

import json
import math
import re

import requests

from grafana.generator import FOLDER

DASHBOARDS = [json.loads(path.read_text()) for path in sorted(FOLDER.glob("*.json"))]
PANELS = [panel for dashboard in DASHBOARDS for panel in dashboard["panels"]]


class Viewer:
    """Looks at a time range, with the `chosen` variables set and the others as they start."""

    def __init__(self, prometheus, start, end, rate_interval="40s", **chosen):
        self.start, self.end = math.floor(start), math.ceil(end)
        self.api = f"{prometheus.url}/api/v1"
        self.values = {"__range": f"{end - start:.0f}s", "__rate_interval": rate_interval}
        variables = [each for board in DASHBOARDS for each in board["templating"]["list"]]
        for variable in variables:
            name = variable["name"]
            if name in chosen:
                text = re.escape(chosen[name]) if variable["multi"] else chosen[name]
                self.values[name] = json.dumps(text, ensure_ascii=False)[1:-1]
            elif variable["type"] == "custom":
                self.values[name] = variable["current"]["value"]
            elif variable["type"] == "query":
                self.values[name] = variable.get("allValue") or self.options(variable)[0]

    def options(self, variable):
        series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
        return self._ask(f"label/{label}/values", **{"match[]": self._fill(series)})

    def series(self, target):
        """Each series' labels and values."""
        query = self._fill(target["expr"])
        if target.get("instant"):
            found = self._ask("query", query=query, time=self.end)["result"]
            return [(each["metric"], [float(each["value"][1])]) for each in found]
        found = self._ask("query_range", query=query, start=self.start, end=self.end, step=1)
        return [
            (each["metric"], [float(value) for _, value in each["values"]])
            for each in found["result"]
        ]

    def rows(self, title):
        """A table panel's rows, by heading."""
        panel = next(each for each in PANELS if (each["title"], each["type"]) == (title, "table"))
        headings = panel["transformations"][1]["options"]["renameByName"]
        rows = {}
        for target in panel["targets"]:
            column = f"Value #{target['refId']}" if len(panel["targets"]) > 1 else "Value"
            for labels, (value,) in self.series(target):
                rows.setdefault(frozenset(labels.items()), dict(labels))[column] = value
        return [{headings[name]: cell for name, cell in row.items()} for row in rows.values()]

    def _fill(self, query):
        return re.sub(r"\$([a-z_]+)", lambda found: self.values[found[1]], query)

    def _ask(self, path, **parameters):
        reply = requests.get(f"{self.api}/{path}", parameters, timeout=60).json()
        assert reply["status"] == "success", (parameters, reply)
        return reply["data"]
