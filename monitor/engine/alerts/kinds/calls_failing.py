"""A service fails although its trust had no room to drop, fails one caller, or refuses callers."""

from typing import Any

import numpy as np

from monitor.engine.alerts import incidents, wording
from monitor.engine.alerts.incidents import REVIEW_SECONDS
from monitor.engine.alerts.kind import SERVICES, Figures, Finding, Firing, Kind
from monitor.engine.core.kernel import Record
from monitor.engine.evidence import peers
from monitor.engine.evidence.incident import RECOVERY_SECONDS
from monitor.engine.evidence.rate import GONE, GONE_AFTER
from monitor.engine.scores import verdict

PATH = "path"
# A failing path pages if its caller makes this share of the service's calls, and else only warns.
PAGING_SHARE = 0.25
_ADVICE = {401: "key", 402: "credit", 403: "rights", 404: "address"}


class CallsFailing(Kind):
    title, subjects, pages = "Calls failing", SERVICES, True

    def check(self, row: int, subject: Record, firing: dict[str, Firing]) -> Finding:
        own, drop = firing.get("CallsFailing"), firing.get("TrustDrop")
        is_failing = own and own.cause == "failures"
        if is_failing or not (drop and drop.cause == "failures"):
            finding = incidents.finding_of(subject["failed"], "failures")
            if finding.cause and (not finding.recovering or is_failing):
                return finding
        if is_failing:
            return incidents.ending_of(subject, self.stream["number"])._replace(
                review_at=self.stream["time"]
            )
        if own and own.cause == PATH:
            return self._check_path(subject, is_firing=True)
        finding = (
            self._check_refusals(row, subject, own) if own or subject["refused"] else Finding()
        )
        if own or finding.cause or not subject["cut"]["proven"]:
            return finding
        path = self._check_path(subject, is_firing=False)
        return path._replace(review_at=finding.review_at or path.review_at)

    def _check_path(self, subject: Record, is_firing: bool) -> Finding:
        is_open, proven, user, share, onset, last, *_ = subject["cut"].item()
        now, caller = self.stream["time"], self.state.users["evidence"][user]
        later = now + REVIEW_SECONDS
        if now > last + GONE_AFTER or (is_open and caller["rate"]["presence"] == GONE):
            return Finding(resolution="gone")
        if not proven:
            return Finding(resolution="reattributed")
        if not is_open:
            is_recent = is_firing and now < last + RECOVERY_SECONDS
            return Finding(PATH, recovering=True, review_at=later) if is_recent else Finding()
        if caller["breadth"]["bad_services"] > 1 and caller["detector"]["level"] and not is_firing:
            return Finding(review_at=later)  # it may yet prove to be the caller's own
        lasting = share >= PAGING_SHARE and last > onset + self.stream["page_after"]
        return Finding(PATH, bool(lasting), review_at=later)

    def _check_refusals(self, row: int, subject: Record, own: Firing | None) -> Finding:
        now = self.stream["time"]
        later = now + REVIEW_SECONDS
        if now < subject["turned_away"] + RECOVERY_SECONDS:
            return Finding(resolution="reattributed", review_at=later)
        pairs, runs, waiting = self._refused(row, subject)
        if len(runs):
            spans = runs["last"] - runs["onset"]
            shared = subject["refusals"]
            longest = max(spans.max(), shared["unusual"] * (shared["last"] - shared["onset"]))
            lasting, reach = longest > self.stream["page_after"], self._reach(pairs)
            return Finding("refusals", bool(lasting), review_at=later, reach=reach)
        if own and now < subject["relented"] + RECOVERY_SECONDS:
            return Finding("refusals", recovering=True, review_at=later)
        relented = own and subject["relented"] >= own.onset
        resolution = "reattributed" if waiting else "recovered" if relented else "gone"
        return Finding(resolution=resolution, review_at=later * waiting)

    def _refused(self, row: int, subject: Record) -> tuple[np.ndarray, np.ndarray, bool]:
        """The pairs that the service refuses, their runs, and whether any run may yet prove to."""
        state, shared = self.state, subject["refusals"]
        pairs = state.pairs.index("service").of(row)
        runs = state.pairs["evidence"]["refusals"][pairs]
        present = runs["last"] > self.stream["time"] - GONE_AFTER
        if shared["unusual"] and verdict.refuse_everyone(state, np.array([row]))[0]:
            found = (runs["length"] > 0) & (runs["last"] >= shared["onset"])
        else:
            found = peers.refused(state, pairs) & present
        order = np.argsort(runs["first"][found])
        waiting = shared["unusual"] or (runs["unusual"] & present).any()
        return pairs[found][order], runs[found][order], bool(waiting)

    def figures(self, row: int, subject: Record, cause: str) -> Figures:
        if cause == "failures":
            figures = incidents.service_figures(self.state, row, subject["failed"])
            calls, hits = subject["failed"]["baseline"]["usual"].item()
            before = 1 - hits / calls if incidents.has_record(subject) else np.nan
            return figures | {"measure": "success_share", "before": before, "user": None}
        if cause == PATH:
            return self._path_figures(subject["cut"])
        pairs, runs, _ = self._refused(row, subject)
        calls = int(subject["refused"])
        if not len(runs):
            return {
                "trouble_ended": subject["relented"] or self.stream["time"],
                "calls": calls,
                "lost_calls": calls,
            }
        usual = runs["usual"]
        answers = usual["calls"].sum()
        return self._reach(pairs) | {
            "measure": "success_share",
            "onset": runs["onset"].min(),
            "before": 1 - usual["hits"].sum() / answers if answers else np.nan,
            "after": 0.0,
            "calls": calls,
            "lost_calls": calls,
            "status": runs["status"][0],
        }

    def _reach(self, pairs: np.ndarray) -> Figures:
        figures = incidents.caller_figures(self.state, pairs)
        return figures | {"user": figures["affected"] if figures["callers"] == 1 else None}

    def _path_figures(self, cut: Record) -> Figures:
        name = self.state.users.texts["name"][cut["user"]]
        return {
            "measure": "success_share",
            "onset": cut["onset"],
            "trouble_ended": cut["last"],
            "before": np.nan,
            "after": 1 - cut["failures"] / cut["calls"],
            "calls": round(cut["calls"]),
            "lost_calls": round(cut["failures"]),
            "user": name,
            "affected": name,
        }

    def summarize(self, alert: dict[str, Any], words: dict[str, str]) -> str:
        if alert["cause"] == "refusals":
            story = "{subject} {is} refusing {callers}: {calls} got {status} since {onset}."
            if alert["user"]:
                story += f" Check that caller's {_ADVICE.get(alert['status'], 'account')}."
            words |= {"status": alert["status"] or "4xx"}
        elif alert["cause"] == PATH:
            story = (
                "{subject} {is} failing for {user} alone: {now} succeed, over {calls} since "
                "{onset}. Look at the way between the two."
            )
        elif alert["before"] is None:
            story = (
                "{subject} {is} failing, with no record of doing better: {now} succeed, {evidence}."
            )
        else:
            story = "{subject} {is} failing: its successes fell {shares}, {evidence}."
        return story.format_map(alert | words | {"now": wording.percent(alert["after"])})
