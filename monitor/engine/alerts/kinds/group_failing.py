"""Every service of a group that is in use is in trouble, or none is left: nothing can take over."""

from typing import Any

import numpy as np

from monitor.engine.admission import UNGROUPED_ROW
from monitor.engine.alerts import incidents, wording
from monitor.engine.alerts.incidents import CAUSES, REVIEW_SECONDS
from monitor.engine.alerts.kind import GROUPS, Figures, Finding, Firing, Kind
from monitor.engine.core.kernel import Record
from monitor.engine.evidence import peers
from monitor.engine.evidence.incident import DETECTED, LASTING, RECOVERY_SECONDS
from monitor.engine.evidence.rate import GONE, GONE_AFTER, USUAL_CALLS
from monitor.engine.scores import verdict

NO_UPSTREAM, REFUSALS = "no_upstream", "refusals"


class GroupFailing(Kind):
    title, subjects, pages = "Whole group failing", GROUPS, True

    def check(self, row: int, subject: Record, firing: dict[str, Firing]) -> Finding:
        own, unserved = firing.get("GroupFailing"), subject["unserved"]
        if (
            unserved["level"]
            and self.stream["time"] > unserved["incident"]["last_hit"] + GONE_AFTER
        ):
            return Finding(resolution="gone")
        if incidents.is_going_on(unserved) or (own and own.cause == NO_UPSTREAM):
            return incidents.finding_of(unserved, NO_UPSTREAM)
        if row == UNGROUPED_ROW:
            return Finding()
        rows, services = self._members(row), self.state.services
        if own:  # a call to any member may be the one that ends it
            services["evidence"]["review_at"][rows] = self.stream["time"] + REVIEW_SECONDS
            services.changed[rows] = True
        refusals = self._check_refusals(rows, own)
        if refusals.cause or (own and own.cause == REFUSALS):
            return refusals
        return self._check_failures(rows, own)

    def _check_refusals(self, rows: np.ndarray, own: Firing | None) -> Finding:
        services = self.state.services["evidence"]
        if len(rows) > 1 and services["refusals"]["unusual"][rows].all():
            runs = services["refusals"][rows]
            if verdict.refuse_everyone(self.state, rows).all():
                seconds = runs["last"].max() - runs["onset"].min()
                return Finding(REFUSALS, bool(seconds > self.stream["page_after"]))
        if not (own and own.cause == REFUSALS):
            return Finding()
        relented = services["relented"][rows].max(initial=0)
        if relented < own.onset:
            return Finding(resolution="gone")
        is_recent = self.stream["time"] < relented + RECOVERY_SECONDS
        return Finding(REFUSALS, recovering=True) if is_recent else Finding()

    def _check_failures(self, rows: np.ndarray, own: Firing | None) -> Finding:
        services = self.state.services["evidence"]
        level, recovering = (
            np.array([services[name][field][rows] for name in CAUSES.values()])
            for field in ("level", "recovering")
        )
        going_on = (level > 0) & ~recovering
        detected = going_on & (level >= DETECTED)
        if detected.any():
            firsts = np.array(
                [services[name]["incident"]["first"][rows] for name in CAUSES.values()]
            )
            first, latest = firsts[detected].min(), services["callers"]["latest"][rows]
            # A member with few calls is not waited for, if none of them has succeeded. Nor is
            # one whose calls have stopped, as a replaced pod's do.
            unproven = services["refusals"]["accepted"][rows] < first
            failing = going_on.any(axis=0) | (unproven & (latest["number"] > first))
            rates = services["rate"][rows]
            left = self.stream["time"] - rates["last"] > USUAL_CALLS * rates["gap"] + REVIEW_SECONDS
            if failing.sum() > 1 and (failing | unproven | left).all():
                cause = own.cause if own else list(CAUSES)[detected.sum(axis=1).argmax()]
                return Finding(cause, bool((going_on & (level == LASTING)).any()))
        if own and recovering.any():
            return Finding(own.cause, recovering=True)
        has_healed = own and any(
            (services[name]["recovered_at"][rows] > own.onset).any() for name in CAUSES.values()
        )
        return Finding(
            resolution="reattributed" if detected.any() and not has_healed else "recovered"
        )

    def _members(self, row: int) -> np.ndarray:
        services, rows = self.state.services["evidence"], peers.members(self.state, row)
        return rows[~services["retired"][rows] & (services["rate"]["presence"][rows] != GONE)]

    def figures(self, row: int, subject: Record, cause: str) -> Figures:
        if cause == NO_UPSTREAM:
            figures = {"measure": "success_share", "services": 0, "callers": 0}
            return incidents.figures_of(subject["unserved"]) | figures | {"before": 1.0}
        rows = peers.members(self.state, row)
        if cause == REFUSALS:
            return self._refusal_figures(self.state.services["evidence"][rows])
        detectors = self.state.services["evidence"][CAUSES[cause]]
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
        is_over = np.array([not incidents.is_going_on(detectors[each]) for each in rows])
        pairs = [
            peers.affected(self.state, each, detectors["incident"]["first"][each], 0.0)
            for each in rows
        ]
        column = {name: np.array([part[name] for part in parts]) for name in parts[0]}
        return incidents.caller_figures(self.state, np.concatenate(pairs)) | {
            "measure": "success_share" if cause == "failures" else "good_share",
            "onset": column["onset"].min(),
            "trouble_ended": column["trouble_ended"][is_over | ~is_over.any()].max(),
            "services": len(rows),
            **{name: column[name].sum() for name in ("calls", "lost_calls")},
            **{
                name: np.average(column[name], weights=column["calls"] + 1)
                for name in ("before", "after")
            },
        }

    def _refusal_figures(self, services: np.ndarray) -> Figures:
        runs, calls = (
            services["refusals"][services["refusals"]["unusual"]],
            services["refused"].sum(),
        )
        figures = {"measure": "success_share", "calls": calls, "lost_calls": calls, "callers": 0}
        figures |= {"trouble_ended": services["relented"].max(initial=0) or self.stream["time"]}
        if len(runs):
            figures |= {"onset": runs["onset"].min(), "status": runs["status"][0]}
        services_hit = np.count_nonzero(services["refused"])
        return figures | {"before": np.nan, "after": 0.0, "services": services_hit}

    def summarize(self, alert: dict[str, Any], words: dict[str, str]) -> str:
        if alert["cause"] == REFUSALS:
            story = (
                "All of the group {subject} {is} refusing its callers: {calls} got {status} on "
                "{services} since {onset}. Check the key or account that they share."
            )
            return story.format_map(alert | words | {"status": alert["status"] or "4xx"})
        if alert["cause"] == NO_UPSTREAM:
            story = (
                "The group {subject} {is} out of upstreams: {lost} of {calls} reached no service "
                "since {onset}. Look at its health checks and its service discovery."
            )
            return story.format_map(alert | words | {"lost": wording.percent(1 - alert["after"])})
        if alert["before"] is None:
            how = f"failing: {wording.percent(alert['after'])} succeed"
        elif alert["cause"] == "failures":
            how = "failing: successes fell {shares}"
        else:
            how = "slow: good calls fell {shares}"
        story = (
            "All of the group {subject} {is} "
            + how
            + " on {services}, {evidence}. Look at what they share."
        )
        return story.format_map(alert | words)
