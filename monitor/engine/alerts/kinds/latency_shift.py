"""A service's successes take `alerts.latency_ratio` times as long as is usual for their callers."""

import math
from typing import Any

from monitor.engine.alerts import incidents
from monitor.engine.alerts.kind import SERVICES, Figures, Finding, Firing, Kind
from monitor.engine.core.kernel import Record
from monitor.engine.evidence.incident import DETECTED

TESTS = ("low", "high")


class LatencyShift(Kind):
    title, subjects = "Slower than usual", SERVICES

    def check(self, row: int, subject: Record, firing: dict[str, Firing]) -> Finding:
        latency = subject["latency"]
        if "LatencyShift" not in firing and subject["bad"]["level"]:
            return Finding()  # past the objective, it is a `TrustDrop`
        if not latency["samples"]:
            return Finding(resolution="accepted")
        findings = [incidents.finding_of(latency[test]["detector"], "slowness") for test in TESTS]
        return max(findings, key=lambda each: (bool(each.cause), not each.recovering, each.lasting))

    def figures(self, row: int, subject: Record, cause: str) -> Figures:
        latency, pairs = subject["latency"], self.state.pairs.index("service").of(row)
        test = max((latency[test] for test in TESTS), key=_relevance)
        slowed = self.state.pairs["evidence"]["latency"]["slow_number"][pairs]
        pairs = pairs[slowed >= test["detector"]["incident"]["first"]]
        usual = latency["usual"] + latency["offset"] + latency["mix"]
        figures = incidents.figures_of(test["detector"]) | incidents.caller_figures(
            self.state, pairs
        )
        times = {"before": math.exp(usual), "after": math.exp(usual + test["shift"])}
        return figures | times | {"measure": "response_time", "lost_calls": 0}

    def summarize(self, alert: dict[str, Any], words: dict[str, str]) -> str:
        story = (
            "{subject} {is} slower than usual: {after:.3g} s instead of {before:.3g} s "
            "since {onset}{for_callers}."
        )
        return story.format_map(alert | words)


def _relevance(test: Record) -> tuple[bool, float]:
    """The test that the alert rests on, or else the one whose alert has just ended."""
    return test["detector"]["level"] >= DETECTED, test["detector"]["recovered_at"]
