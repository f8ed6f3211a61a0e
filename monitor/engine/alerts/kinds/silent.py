"""A service or a caller has missed many of its usual calls while the others went on."""

from typing import Any

from monitor.engine.alerts.kind import SERVICES, USERS, Figures, Finding, Firing, Kind
from monitor.engine.core.kernel import Record
from monitor.engine.evidence.rate import ACTIVE, SILENT, is_regular


class _Silent(Kind):
    story: str

    def check(self, row: int, subject: Record, firing: dict[str, Firing]) -> Finding:
        if subject["rate"]["presence"] != SILENT:
            return Finding()
        is_news = is_regular(subject["rate"]) and not firing and not self.is_explained(subject)
        return Finding("silence" if is_news or type(self).__name__ in firing else None)

    def is_explained(self, subject: Record) -> bool:
        return False

    def figures(self, row: int, subject: Record, cause: str) -> Figures:
        rate = subject["rate"]
        figures = {"onset": rate["last"], "before": 1 / rate["gap"], "after": 0.0, "callers": 0}
        return figures | {"measure": "calls_per_second"}

    def summarize(self, alert: dict[str, Any], words: dict[str, str]) -> str:
        return self.story.format_map(alert | words)


class ServiceSilent(_Silent):
    title, subjects = "Silent", SERVICES
    story = "{subject} has had no calls since {onset}, where it had {before:.3g} a second."

    def is_explained(self, subject: Record) -> bool:
        """Whether trouble drove its traffic away, or its caller has stopped reporting."""
        caller = self.state.users["evidence"][subject["callers"]["latest"]["user"]]
        return bool(
            subject["failed"]["level"]
            or subject["bad"]["level"]
            or self.state.groups["evidence"]["unserved"]["level"][subject["group"]]
            or caller["rate"]["presence"] != ACTIVE
        )


class CallerSilent(_Silent):
    title, subjects = "Reports nothing", USERS
    story = (
        "{subject} has reported no calls since {onset}, where it had {before:.3g} a second. "
        "Look at that caller and at what sends its reports."
    )
