"""What every form of the report says, from the document that `views.report` gives."""

import math
from collections import defaultdict
from datetime import UTC, datetime, tzinfo
from typing import Any

from monitor.formats import MISSING, plural

Row = dict[str, Any]

FULL_RECORD = 0.95
"""Calls that span this share of a period stand for all of it."""
CAUSES = {
    "failures": "Failing",
    "slowness": "Slow",
    "refusals": "Refusing calls",
    "floor": "Trust under the floor",
    "path": "Failing",
}


class Summary:
    """A report's document, with its sums and its times in one zone."""

    def __init__(self, document: Row, zone: tzinfo = UTC) -> None:
        self.start, self.end, self.zone = document["from"], document["to"], zone
        self.recorded: Row | None = document["recorded"]
        self.services: list[Row] = document["services"]
        self.incidents: list[Row] = document["incidents"]
        self.unserved: list[Row] = document["unserved"]
        self.charts = {chart["service"]: chart["points"] for chart in document["charts"]}
        self.incidents_of: dict[str, list[Row]] = defaultdict(list)
        for incident in self.incidents:
            self.incidents_of[incident["service"]].append(incident)
        self.with_target = [row for row in self.services if row["met"] is not None]
        self.missed = [row for row in self.with_target if not row["met"]]

    def total(self, column: str) -> float:
        return sum(row[column] for row in self.services)

    def share(self, column: str) -> float | None:
        """The mean of a share over all judged calls."""
        judged = self.total("judged")
        weighted = sum((row[column] or 0) * row["judged"] for row in self.services)
        return weighted / judged if judged else None

    def time(self, seconds: float, form: str = "%Y-%m-%d %H:%M:%S") -> str:
        return datetime.fromtimestamp(seconds, self.zone).strftime(form)

    @property
    def period(self) -> str:
        start, end = (self.time(each, "%Y-%m-%d %H:%M") for each in (self.start, self.end))
        return f"{start} to {end} {self.zone}"

    @property
    def headline(self) -> str:
        """The whole period in one sentence."""
        if not self.services:
            return "No calls are on record for this period"
        incidents = plural(len(self.incidents), "incident") if self.incidents else "no incidents"
        if self.incidents and len(self.services) > 1:
            hit = len({incident["service"] for incident in self.incidents})
            incidents += f" at {hit:,} of {plural(len(self.services), 'service')}"
        missed, targets = len(self.missed), len(self.with_target)
        if not targets:
            return incidents.capitalize()
        if targets == 1:
            return f"{incidents.capitalize()}; the target was {'missed' if missed else 'met'}"
        outcome = f"{missed:,} of {targets:,} targets missed" if missed else "every target met"
        return f"{incidents.capitalize()}; {outcome}"

    @property
    def caveat(self) -> str | None:
        """A target met over three days must not pass for one met over the month."""
        if not self.recorded:
            return None
        start, end = self.recorded["from"], self.recorded["to"]
        if end - start >= FULL_RECORD * (self.end - self.start):
            return None
        since, until = (self.time(each, "%Y-%m-%d %H:%M") for each in (start, end))
        return f"Calls are on record only from {since} to {until}, and the figures are of those."

    def longest(self, most: int, service: str | None = None) -> list[Row]:
        """The longest incidents, of all services or of one, in order of time."""
        incidents = self.incidents if service is None else self.incidents_of[service]
        longest = sorted(incidents, key=lambda incident: -incident["seconds"])[:most]
        return sorted(longest, key=lambda incident: incident["onset"])


def nines(share: float | None) -> str:
    """A share to three decimals of a percent, rounded down, so that a near miss never reads met."""
    if share is None:
        return MISSING
    thousandths = math.floor(share * 100_000 + 1e-7)
    return "100%" if thousandths == 100_000 else f"{thousandths / 1000:.3f}%"


def target(row: Row) -> str:
    """As it was configured."""
    if row["target"] is None:
        return MISSING
    return f"{100 * row['target']:.10g}%" + " good" * (row["target_of"] == "good_share")


def budget(left: float | None) -> str:
    """How much of the error budget is left, or how many times it was spent."""
    if left is None:
        return MISSING
    if left >= 0:
        return f"{math.floor(100 * left + 1e-9)}% left"
    return f"{math.ceil(-100 * left - 1e-9)}% over" if left > -1 else f"{1 - left:,.1f}\xd7 spent"


def length(seconds: float) -> str:
    """A length of time in its two largest units, as a contract would count it."""
    rest, parts = round(seconds), list[str]()
    for unit, size in (("h", 3600), ("min", 60), ("s", 1)):
        number, rest = divmod(rest, size)
        if number or parts:
            parts.append(f"{number:,}\xa0{unit}" * bool(number))
    return " ".join(filter(None, parts[:2])) or "0\xa0s"


def cause(incident: Row) -> str:
    """What went wrong. It names no caller, since a vendor may read it."""
    words = CAUSES.get(incident["cause"], str(incident["cause"]))
    if incident["user"]:
        words += " for one caller"
    if incident["operation"]:
        words += f": {incident['operation']}"
    return f"{words} (silenced)" if incident["silenced"] else words
