"""Far fewer of a service's calls are good than is usual, or its trust is under the floor."""

from typing import Any

import numpy as np

from monitor.engine.alerts import incidents
from monitor.engine.alerts.incidents import CAUSES, is_going_on
from monitor.engine.alerts.kind import SERVICES, Figures, Finding, Firing, Kind
from monitor.engine.core.kernel import Record
from monitor.engine.evidence import peers
from monitor.engine.evidence.incident import DETECTED, LASTING
from monitor.engine.scores import verdict

# With a smaller share of its calls usually good, a service's trust has no room to drop.
LEAST_GOOD = 1 / 3


class TrustDrop(Kind):
    title, subjects, pages = "Trust dropped", SERVICES, True

    def check(self, row: int, subject: Record, firing: dict[str, Firing]) -> Finding:
        own, other = firing.get("TrustDrop"), firing.get("CallsFailing")
        if own and own.cause == "floor":
            return self._check_floor(subject, is_firing=True)
        is_told = other and other.cause == "failures" and is_going_on(subject["failed"])
        detectors = [
            subject[name] for name in CAUSES.values() if subject[name]["level"] >= DETECTED
        ]
        if detectors and (own or (_could_drop(subject) and not is_told)):
            going_on = [each for each in detectors if not each["recovering"]]
            # Failures on top of slowness are news, and `CallsFailing`.
            is_settled = own and (
                own.cause == "slowness" or not going_on or is_going_on(subject["failed"])
            )
            cause = own.cause if own and is_settled else self._cause(row, subject)
            return Finding(cause, any(each["level"] == LASTING for each in going_on), not going_on)
        if own:
            ending = incidents.ending_of(subject, self.stream["number"])
            return ending._replace(review_at=self.stream["time"] * subject["floor"]["below"])
        return self._check_floor(subject, is_firing=False)

    def _cause(self, row: int, subject: Record) -> str:
        mostly_failures = self.state.services["shared"]["trust"]["failed"][row] > 0.5
        return "failures" if mostly_failures or is_going_on(subject["failed"]) else "slowness"

    def _check_floor(self, subject: Record, is_firing: bool) -> Finding:
        if not self.stream["floor"]:
            return Finding(resolution="reconfigured")
        return incidents.crossing(subject["floor"], "floor", is_firing, self.stream["time"])

    def figures(self, row: int, subject: Record, cause: str) -> Figures:
        if cause == "floor":
            return self._floor_figures(row, subject["floor"])
        failed, bad = subject["failed"], subject["bad"]
        is_current = failed["incident"]["last_hit"] >= bad["incident"]["onset"]
        if cause == "slowness" or not is_current:
            return incidents.service_figures(self.state, row, bad) | {"measure": "good_share"}
        # Failures alone are followed more closely. The successes are taken to be as quick as usual.
        figures = incidents.service_figures(self.state, row, failed)
        in_time = min(_usual_misses(bad) / max(_usual_misses(failed), 1e-9), 1)
        shares = {name: figures[name] * in_time for name in ("before", "after")}
        return figures | shares | {"measure": "good_share"}

    def _floor_figures(self, row: int, floor: Record) -> Figures:
        figures = incidents.crossing_figures(floor)
        if floor["below"]:
            trust = verdict.for_everyone(self.state, np.array([row]))["trust"][0]
            before = round(float(self.stream["floor"]), 6)
            figures |= {"measure": "trust", "before": before, "after": trust}
            figures |= incidents.caller_figures(self.state, peers.affected(self.state, row, 1, 0.0))
        return figures

    def summarize(self, alert: dict[str, Any], words: dict[str, str]) -> str:
        if alert["cause"] == "floor":
            story = "{subject} {is} at {after:.2f}, under the floor of {before:.2f}, since {onset}."
        else:
            how = "failing" if alert["cause"] == "failures" else "slow"
            story = "{subject} {is} " + how + ": its good calls fell {shares}, {evidence}."
        return story.format_map(alert | words)


def _usual_misses(detector: Record) -> float:
    """As they stood before its incident, if it has one."""
    usual = detector["incident"]["before"] if detector["level"] else detector["baseline"]["usual"]
    calls, hits = usual.item()
    return 1 - hits / max(calls, 1)


def _could_drop(service: Record) -> bool:
    """Whether the service used to be good, by and large."""
    return incidents.has_record(service) and _usual_misses(service["bad"]) > LEAST_GOOD
