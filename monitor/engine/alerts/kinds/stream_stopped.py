"""No call arrives at all. Only the wall clock can tell, so `monitor.delivery` fires and ends it."""

import math
from typing import Any

from monitor.engine.alerts.kind import STREAM, Figures, Finding, Firing, Kind
from monitor.engine.core.kernel import Record


class StreamStopped(Kind):
    title, subjects, pages = "No calls arrive", STREAM, True

    def check(self, row: int, subject: Record, firing: dict[str, Firing]) -> Finding:
        return Finding()

    def figures(self, row: int, subject: Record, cause: str) -> Figures:
        return {
            "subject": "stream",
            "cause": cause,
            "measure": "calls_per_second",
            "before": math.nan,
        }

    def summarize(self, alert: dict[str, Any], words: dict[str, str]) -> str:
        if alert["trouble_ended"] is not None:
            return "Calls are arriving again. None did from {onset}.".format_map(words)
        return "No call has arrived since {onset}, so every score is that old.".format_map(words)
