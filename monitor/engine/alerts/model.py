"""The life of an alert: it fires when trouble is detected, pages if that lasts, and ends."""

from typing import Any

import numpy as np
import pyarrow as pa

from monitor.engine import tracking
from monitor.engine.admission import UNGROUPED_ROW
from monitor.engine.alerts import history
from monitor.engine.alerts.incidents import CAUSES
from monitor.engine.alerts.kind import GROUPS, SERVICES, STREAM, USERS, Figures, Finding, Firing
from monitor.engine.alerts.kinds import KINDS, STREAM_ALERT
from monitor.engine.alerts.outbox import Outbox
from monitor.engine.alerts.silences import Silence, Silences
from monitor.engine.core.kernel import Record
from monitor.engine.core.keys import key_of
from monitor.engine.core.state import State
from monitor.engine.evidence import peers
from monitor.engine.evidence.rate import GONE
from monitor.engine.model import Model
from monitor.engine.scores import verdict
from monitor.inputs.call_columns import CallColumns
from monitor.settings import Settings

_Standings = dict[tuple[int, str | None], tuple[np.ndarray, np.ndarray]]
"""For each group and caller that was looked at, the two best usable services and their verdicts."""


class Alerts(Model):
    """Tracks the evidence, and reviews a subject's alerts whenever that turns."""

    fields = (
        tracking.FIELDS | {"alerts": {"alert": history.ALERT}} | Silences.fields | Outbox.fields
    )
    texts = {"alerts": history.TEXTS} | Silences.texts | Outbox.texts

    def __init__(self, state: State, settings: Settings) -> None:
        super().__init__(state, settings)
        self.tracker = tracking.Tracker(state, settings.alerts)
        self._kinds = {kind.__name__: kind(state) for kind in KINDS}
        self._prompting = [kind for kind in self._kinds.values() if kind.prompts]
        self._history = history.History(state, self._kinds, settings)
        self.silences = Silences(state)
        self.outbox = Outbox(state, self)

    @property
    def stream(self) -> Record:
        return self.state.stream["evidence"][0]

    @property
    def _now(self) -> float:
        """The time of the call under review. The clock's pass is further on."""
        return float(self.stream["time"])

    def learn(self, calls: np.ndarray, source: CallColumns) -> None:
        counts = self.state.counts
        evicted = counts["evicted_services"] + counts["evicted_users"] + counts["evicted_groups"]
        if evicted != counts["alerts_evicted"]:
            counts["alerts_evicted"] = evicted
            self._close_orphans(calls["time"][0])
        for kind in self._prompting:
            calls["review"] |= kind.prompts(calls)
        self.tracker.track(calls, self._review)

    def table(self, firing: bool) -> pa.Table:
        """The alerts, oldest first: all that are kept, or only the firing ones."""
        rows = self._history.firing_rows() if firing else np.arange(self._history.rows.size)
        return self.read(rows[np.argsort(self._history.rows["alert"]["order"][rows])])

    def read(self, rows: np.ndarray) -> pa.Table:
        """Some rows of the history. A firing alert has its figures and its advice as of now."""
        stored, standings = self._history.rows, _Standings()
        current = {
            row: self._current(row, bool(stored["alert"]["recovering"][row]), standings)
            for row in rows[stored["alert"]["resolution"][rows] == 0].tolist()
        }
        return self._history.table(rows, current)

    def retire(self, service: str) -> bool:
        """End a service's alerts and forget its baselines, or say that it is unknown."""
        services = self.state.services
        row = int(services.find(key_of(service))[0])
        if row < 0:
            return False
        services["evidence"]["retired"][row] = services.changed[row] = True
        self._review(SERVICES, row)
        tracking.forget(self.state, row)
        return True

    def silence(self, silence: Silence) -> None:
        """Keep a silence."""
        self.silences.add(silence)
        self._apply_silences()

    def unsilence(self, id: str) -> bool:
        """End a silence, or say that it is unknown."""
        found = self.silences.remove(id)
        self._apply_silences()
        return found

    def mark_stream(self, stopped: bool, last_call: float, now: float) -> bool:
        """Fire or end `StreamStopped`, by the wall clock, and say whether that was a change."""
        firing = self._history.firing.get((STREAM, 0), {}).get(STREAM_ALERT)
        if stopped == bool(firing):
            return False
        if firing:
            self._history.update(firing.row, {"trouble_ended": max(last_call, firing.onset)})
            self._history.close(STREAM_ALERT, STREAM, 0, now, "recovered")
        else:
            figures = self._kinds[STREAM_ALERT].figures(0, None, "silence")
            figures |= {"onset": last_call, "confirmed": now, "paged": now}
            self._history.open(STREAM_ALERT, STREAM, 0, now, figures)
        return True

    def _review(self, table: str, row: int) -> None:
        """Bring a subject's alerts up to date. Its group's page first, and so page alone."""
        if table == STREAM:
            self._apply_silences()
            return
        findings = self._check(table, row)
        group = int(self.state.services["evidence"]["group"][row]) if table == SERVICES else 0
        covered = table == SERVICES and (GROUPS, group) in self._history.firing
        stands_in = table == SERVICES and self.state.services["evidence"]["stand_in"][row]
        if stands_in or covered or (findings and group != UNGROUPED_ROW):
            self._escalate(GROUPS, group, self._check(GROUPS, group))
            if covered and group != UNGROUPED_ROW and (GROUPS, group) not in self._history.firing:
                for member in peers.members(self.state, group).tolist():
                    self._escalate(SERVICES, member, self._check(SERVICES, member))
        self._escalate(table, row, findings)

    def _check(self, table: str, row: int) -> dict[str, Finding]:
        """Fire and end a subject's alerts, and return the findings of those that are firing."""
        subjects = self.state.tables[table]
        subject, findings = subjects["evidence"][row], {}
        if self.stream["silencing"]:
            subject["silenced"], subjects.changed[row] = self.silences.covers(table, row), True
            if table == SERVICES:
                groups, group = self.state.groups, subject["group"]
                groups["evidence"]["silenced"][group] = self.silences.covers(GROUPS, group)
                groups.changed[group] = True
        absent = _absence(table, subject)
        for name, kind in self._kinds.items():
            if kind.subjects != table:
                continue
            firing = self._history.firing.get((table, row), {})
            finding = absent or kind.check(row, subject, firing)
            if finding.review_at:
                subject["review_at"] = min(subject["review_at"] or np.inf, finding.review_at)
                subjects.changed[row] = True
            if name in firing and not finding.cause:
                self._close(name, table, row, firing[name], finding.resolution)
            elif name in firing:
                if finding.cause != firing[name].cause:
                    firing[name] = firing[name]._replace(cause=finding.cause or "")
                    self._history.update(firing[name].row, {"cause": finding.cause})
                callers = self._history.rows["alert"]["callers"][firing[name].row]
                if finding.reach and finding.reach["callers"] > callers:
                    self._history.update(firing[name].row, finding.reach)
                findings[name] = finding
            elif finding.cause and not finding.recovering:
                self._open(name, table, row, finding.cause)
                findings[name] = finding
        alerting = subjects["evidence"]["alerting"] if table == GROUPS else subjects["pinned"]
        if alerting[row] != bool(findings):
            alerting[row], subjects.changed[row] = bool(findings), True
        return findings

    def _open(self, kind: str, table: str, row: int, cause: str) -> None:
        subjects = self.state.tables[table]
        figures = {
            "callers": 1,
            "services": 1,
            "cause": cause,
            "subject": subjects.texts["name"][row],
        }
        if table != USERS:
            group = subjects["evidence"]["group"][row] if table == SERVICES else row
            figures["group"] = self.state.groups.texts["name"][group]
        figures |= self._kinds[kind].figures(row, subjects["evidence"][row], cause)
        self._history.open(kind, table, row, self._now, figures | {"trouble_ended": 0})

    def _close(self, kind: str, table: str, row: int, firing: Firing, resolution: str) -> None:
        self._history.update(firing.row, self._current(firing.row, True, {}))
        self._history.close(kind, table, row, self._now, resolution)

    def _escalate(self, table: str, row: int, findings: dict[str, Finding]) -> None:
        """Confirm what has lasted, and page for it, unless that is silenced or paged already."""
        alerts = self._history.rows["alert"]
        firing = self._history.firing.get((table, row), {})
        for name in findings.keys() & firing.keys():
            finding, alert = findings[name], alerts[firing[name].row]
            changes: dict[str, Any] = {
                "recovering": finding.recovering,
                "silenced": self._is_silenced(table, row, firing[name])
                or (alert["silenced"] and not self._outlasts_silence(table, row, name, finding)),
            }
            waits = alert["confirmed"] or any(changes.values()) or not finding.lasting
            if not (waits or self._is_covered(table, row, finding)):
                changes |= {"confirmed": self._now, "paged": self._now * self._kinds[name].pages}
            if any(alert[field] != value for field, value in changes.items()):
                self._history.update(firing[name].row, changes)

    def _is_covered(self, table: str, row: int, finding: Finding) -> bool:
        """Whether another alert stands for the same incident: its group's, or one of its own."""
        if table != SERVICES or finding.cause not in (*CAUSES, "refusals", "floor"):
            return False
        firing, alerts = self._history.firing, self._history.rows["alert"]
        group = self.state.services["evidence"]["group"][row]
        if group != UNGROUPED_ROW and (GROUPS, group) in firing:
            return True
        return finding.cause != "refusals" and any(
            other.cause in CAUSES and alerts["paged"][other.row]
            for other in firing[table, row].values()
        )

    def _outlasts_silence(self, table: str, row: int, kind: str, finding: Finding) -> bool:
        """Whether trouble reaches to its silence's end, or the latest call. If not, look again."""
        if finding.recovering:
            return False
        subjects = self.state.tables[table]
        figures = self._kinds[kind].figures(row, subjects["evidence"][row], finding.cause or "")
        latest = np.inf if table == GROUPS else subjects["evidence"]["rate"]["last"][row]
        if figures.get("trouble_ended", np.inf) >= min(self.stream["unsilenced_at"], latest):
            return True
        if table != GROUPS:
            subjects["evidence"]["review_at"][row], subjects.changed[row] = self._now, True
        return False

    def _is_silenced(self, table: str, row: int, firing: Firing) -> bool:
        state = self.state
        if not self.stream["silencing"]:
            return False
        subject, user = (
            state.tables[table]["evidence"][row],
            self._history.rows.texts["user"][firing.row],
        )
        if table == GROUPS:
            members = state.services["evidence"]["silenced"][peers.members(state, row)]
            return bool(
                subject["silenced"] or (row != UNGROUPED_ROW and len(members) and members.all())
            )
        return bool(
            subject["silenced"]
            or (table == SERVICES and state.groups["evidence"]["silenced"][subject["group"]])
            or (user and state.users["evidence"]["silenced"][state.users.find(key_of(user))[0]])
        )

    def _apply_silences(self) -> None:
        self.silences.apply(self._now)
        self.stream["unsilenced_at"] = self._now
        for table, row in sorted(self._history.firing):
            if table != STREAM:
                self._escalate(table, row, self._check(table, row))

    def _current(self, row: int, is_over: bool, standings: _Standings) -> Figures:
        """What has changed in a firing alert since it fired."""
        stored = self._history.rows
        table, subject = stored.texts["table"][row], int(stored["alert"]["subject"][row])
        kind = self._kinds.get(stored.texts["kind"][row])
        if table == STREAM or not kind:
            return {}
        evidence = self.state.tables[table]["evidence"][subject]
        figures = kind.figures(subject, evidence, stored.texts["cause"][row])
        figures = {
            name: value for name, value in figures.items() if name not in ("onset", "before")
        }
        figures["trouble_ended"] = figures.get("trouble_ended", self._now) * is_over
        if table == SERVICES and evidence["group"] != UNGROUPED_ROW:
            user = figures.get("user", stored.texts["user"][row])
            figures |= self._alternative(subject, int(evidence["group"]), user, standings)
        return figures

    def _alternative(
        self, service: int, group: int, user: str | None, standings: _Standings
    ) -> Figures:
        """The first other service of the group that is usable, also for the alert's one caller."""
        if (group, user) not in standings:
            rows = peers.members(self.state, group)
            verdicts = verdict.for_everyone(self.state, rows)
            usable = verdict.is_usable(verdicts)
            if user:
                usable &= ~peers.out_of_reach(self.state, rows, key_of(user)[0])
            order = np.argsort(verdict.ranks(self.state, rows, verdicts))
            best = order[usable[order]][:2]
            standings[group, user] = rows[best], verdicts[best]
        for row, found in zip(*standings[group, user], strict=True):
            if row != service:
                return {
                    "alternative": self.state.services.texts["name"][row],
                    "alternative_trust": found["trust"],
                    "alternative_state": verdict.STATES[found["state"]],
                }
        return {"alternative": None, "alternative_state": None}

    def _close_orphans(self, time: float) -> None:
        """End the alerts whose subject was evicted. Its row is blank, even if it is taken again."""
        for (table, row), firing in list(self._history.firing.items()):
            subject = self.state.tables[table]["evidence"][row]
            if table != STREAM and not (
                subject["newest"] if table == GROUPS else subject["rate"]["number"]
            ):
                for kind in list(firing):
                    self._history.close(kind, table, row, time, "evicted")


def _absence(table: str, subject: Record) -> Finding | None:
    """The end of every alert, for a subject that is no longer there."""
    if table == SERVICES and subject["stand_in"]:
        return Finding()
    if table == SERVICES and subject["retired"]:
        return Finding(resolution="retired")
    if table != GROUPS and subject["rate"]["presence"] == GONE:
        return Finding(resolution="gone")
    return None
