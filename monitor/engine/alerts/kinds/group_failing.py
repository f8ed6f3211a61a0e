"""Every service of a group that is in use is in trouble, or none is left: nothing can take over."""

from typing import Any

import numpy as np

from monitor.engine.admission import UNGROUPED_ROW
from monitor.engine.alerts import incidents, wording
from monitor.engine.alerts.incidents import CAUSES, REVIEW_SECONDS
from monitor.engine.alerts.kind import GROUPS, Figures, Finding, Firing, Kind
from monitor.engine.core.kernel import Record
from monitor.engine.evidence import peers
from monitor.engine.evidence.incident import DETECTED, LASTING
from monitor.engine.evidence.rate import GONE, GONE_AFTER

NO_UPSTREAM = "no_upstream"


class GroupFailing(Kind):
    title, subjects, pages = "Whole group failing", GROUPS, True

    def check(self, row: int, subject: Record, firing: dict[str, Firing]) -> Finding:
        own, unserved = firing.get("GroupFailing"), subject["unserved"]
        if (
            unserved["level"]
            and self.stream["time"] > unserved["incident"]["last_hit"] + GONE_AFTER
        ):
            return Finding(resolution="gone")
        empty = incidents.finding_of(unserved, NO_UPSTREAM)
        if incidents.is_going_on(unserved) or (own and own.cause == NO_UPSTREAM):
            return empty
        return self._check_members(row, own) if row != UNGROUPED_ROW else Finding()

    def _check_members(self, row: int, own: Firing | None) -> Finding:
        services, rows = self.state.services["evidence"], self._members(row)
        level, recovering = (
            np.array([services[name][field][rows] for name in CAUSES.values()])
            for field in ("level", "recovering")
        )
        going_on = (level > 0) & ~recovering
        detected = going_on & (level >= DETECTED)
        if own:  # a call to any member may be the one that ends it
            services["review_at"][rows] = self.stream["time"] + REVIEW_SECONDS
            self.state.services.changed[rows] = True
        if detected.any():
            firsts = np.array(
                [services[name]["incident"]["first"][rows] for name in CAUSES.values()]
            )
            first, latest = firsts[detected].min(), services["callers"]["latest"][rows]
            # A member with few calls is not waited for, if none of them has succeeded.
            unproven = services["refusals"]["accepted"][rows] < first
            failing = going_on.any(axis=0) | (unproven & (latest["number"] > first))
            if failing.sum() > 1 and (failing | unproven).all():
                cause = own.cause if own else list(CAUSES)[detected.sum(axis=1).argmax()]
                return Finding(cause, bool((going_on & (level == LASTING)).any()))
        return Finding(own.cause, recovering=True) if own and recovering.any() else Finding()

    def _members(self, row: int) -> np.ndarray:
        services, rows = self.state.services["evidence"], peers.members(self.state, row)
        return rows[~services["retired"][rows] & (services["rate"]["presence"][rows] != GONE)]

    def figures(self, row: int, subject: Record, cause: str) -> Figures:
        if cause == NO_UPSTREAM:
            figures = {"measure": "success_share", "services": 0, "callers": 0}
            return incidents.figures_of(subject["unserved"]) | figures | {"before": 1.0}
        detectors = self.state.services["evidence"][CAUSES[cause]]
        rows = peers.members(self.state, row)
        last_hits = detectors["incident"]["last_hit"][rows]
        open_ = detectors["level"][rows] > 0
        # Those that have already recovered were part of it if their trouble reached into it.
        since = detectors["incident"]["onset"][rows][
            open_ if open_.any() else last_hits == last_hits.max(initial=0)
        ]
        rows = rows[(last_hits > 0) & (last_hits >= since.min(initial=np.inf))]
        if not len(rows):
            return {}
        parts = [incidents.figures_of(detectors[each]) for each in rows]
        pairs = [
            peers.affected(self.state, each, detectors["incident"]["first"][each], 0.0)
            for each in rows
        ]
        column = {name: np.array([part[name] for part in parts]) for name in parts[0]}
        return incidents.caller_figures(self.state, np.concatenate(pairs)) | {
            "measure": "success_share" if cause == "failures" else "good_share",
            "onset": column["onset"].min(),
            "trouble_ended": column["trouble_ended"].max(),
            "services": len(rows),
            **{name: column[name].sum() for name in ("calls", "lost_calls")},
            **{
                name: np.average(column[name], weights=column["calls"] + 1)
                for name in ("before", "after")
            },
        }

    def summarize(self, alert: dict[str, Any], words: dict[str, str]) -> str:
        if alert["cause"] == NO_UPSTREAM:
            story = (
                "The group {subject} {is} out of upstreams: {lost} of {calls} reached no service "
                "since {onset}. Look at its health checks and its service discovery."
            )
            return story.format_map(alert | words | {"lost": wording.percent(1 - alert["after"])})
        how = "failing: successes" if alert["cause"] == "failures" else "slow: good calls"
        story = (
            "All of the group {subject} {is} "
            + how
            + " fell {shares} on {services}, {evidence}. Look at what they share."
        )
        return story.format_map(alert | words)
