"""The engine as a library."""

import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.engine import queries
from monitor.engine.alerts import Alerts, Outbox
from monitor.engine.alerts.kinds import SERVICE_ALERTS
from monitor.engine.candidates import candidates
from monitor.engine.core.keys import keys_of
from monitor.engine.deletion import delete_service
from monitor.engine.engine import Engine
from monitor.engine.history import queries as periods
from monitor.engine.scores.choice import Choice, choose
from monitor.engine.scores.samples import Samples
from monitor.engine.scores.scorecard import Accuracy, Scorecard
from monitor.errors import InputError, SettingsError
from monitor.inputs.call_columns import CallColumns
from monitor.inputs.calls import DEFAULT_USER, Batch, Receipt, Rejection
from monitor.inputs.columns import Names, as_column, names_in
from monitor.inputs.periods import Duration, Time, read_duration, read_period
from monitor.inputs.silences import Silence, new_silence
from monitor.inputs.validation import valid_columns
from monitor.methods.focus import Focus, focus_of
from monitor.methods.ranking import MethodScores, check_method, rank_by
from monitor.settings import Settings

MOSTLY_LATE = (
    "most of these calls are over five minutes older than calls before them, so they count only "
    "in totals: sort the calls by time before you observe them"
)


@dataclass(frozen=True, slots=True)
class Totals:
    """What a monitor has taken in since its state began, and what it holds."""

    accepted: int
    duplicates: int
    late: int
    rejected: dict[str, int]
    """By reason."""
    time: float | None
    """The engine's time: that of the latest calls."""
    rows: dict[str, int]
    """For users, services and pairs."""
    evicted: dict[str, int]


class TrustMonitor:
    """Learns from calls and answers who can be trusted, in memory. It is not thread-safe.

    The same calls in the same order give the same results, however they are batched. `clock`
    stamps the calls that have no time, and holds back those from the future.

    >>> monitor = TrustMonitor()
    >>> monitor.observe({"service": ["a", "b"] * 20, "response_time": [0.2, 3.0] * 20}).accepted
    40
    >>> monitor.services().select(["service", "rank"]).to_pylist()
    [{'service': 'a', 'rank': 1}, {'service': 'b', 'rank': 2}]
    """

    def __init__(
        self, settings: Settings | None = None, clock: Callable[[], float] = time.time
    ) -> None:
        if not isinstance(settings, Settings | None):
            raise SettingsError("TrustMonitor takes monitor.settings.Settings: see load_settings")
        self.settings = settings or Settings()
        self.engine = Engine(self.settings)
        self._clock = clock

    def observe(self, calls: Any) -> Receipt:
        """Learn from an Arrow table, a DataFrame or a dict of columns. Bad rows are rejected.

        Give the calls in order of time. It warns if most of them were late.
        """
        arrival = self._clock()
        valid, rejections, doubts = valid_columns(calls, self.settings.inputs, arrival)
        for doubt in doubts:
            warnings.warn(doubt, stacklevel=2)
        valid.columns["arrival"] = arrival
        receipt = self._learn(valid, rejections)
        if receipt.late and 2 * receipt.late > receipt.accepted:
            warnings.warn(MOSTLY_LATE, stacklevel=2)
        return receipt

    def learn(self, batch: Batch) -> Receipt:
        """Learn from calls that are already validated, and count their rejected neighbours."""
        return self._learn(CallColumns.of(batch.calls), batch.rejections)

    def _learn(self, calls: CallColumns, rejections: list[Rejection]) -> Receipt:
        repeats: list[int] = []
        start, state, late_before = 0, self.engine.state, self._late_calls
        for part in self.engine[Alerts].silences.split(calls):
            if positions := self.engine.learn(part):
                repeats += [start + position for position in positions]
            start += part.count
        state.counts["accepted"] += calls.count - len(repeats)
        state.counts["duplicates"] += len(repeats)
        for rejection in rejections:
            state.rejected[rejection.reason] += 1
        late = self._late_calls - late_before
        return Receipt(calls.count - len(repeats), len(repeats), rejections, repeats, late)

    def count_rejected(self, counts: dict[str, int]) -> None:
        """Count rows that were refused elsewhere, by reason."""
        self.engine.state.rejected.update(counts)

    def predict(self, users: Sequence[Any], services: Sequence[Any]) -> pa.Table:
        """Forecast `trust`, `response_time` and `throughput` for each user and service.

        The two need not have met, or be known. A measure that no call ever had is null.
        """
        if not (_is_listed(users) and _is_listed(services)) or len(users) != len(services):
            raise InputError("predict takes two sequences of equal length: users and services")
        return queries.predict(self.engine, _names(users), _names(services))

    def services(
        self, user: str | None = None, group: str | None = None, method: str | None = None
    ) -> pa.Table:
        """Every service's scores, by group and rank.

        Given a user, `rank` is for that user, from the added columns `personal_trust`,
        `personal_response_time` and `personal_throughput`. Given one of
        `monitor.methods.METHODS`, `rank` is by the added column `score`, from `methods()`.
        """
        services = queries.services(self.engine, user, group)
        if method is None:
            return services
        check_method(method)
        return rank_by(services, self.methods().services, method)

    def operations(self, service: str | None = None, group: str | None = None) -> pa.Table:
        """Each service's calls by operation, with the objective that judges them."""
        return queries.operations(self.engine, service, group)

    def users(self) -> pa.Table:
        """Every user's reputation and counts."""
        return queries.users(self.engine)

    def callers(
        self, service: str | None = None, user: str | None = None, dissenting: bool = False
    ) -> pa.Table:
        """Each user's own view of each service that it has called, the lowest trust first.

        `dissenting` keeps only the users whose latest reports stand against the others'.
        """
        return queries.callers(self.engine, service, user, dissenting)

    def choose(self, group: str, user: str | None = None) -> Choice:
        """The order in which a user should try a group's services. An unknown group has none."""
        questions = [(group, user or DEFAULT_USER)]
        return choose(questions, [candidates(self.engine, questions)])[0]

    def last_seen(self, services: Sequence[Any]) -> np.ndarray:
        """The time of each service's latest call, or 0 for an unknown one."""
        table = self.engine.state.services
        return table["activity"]["last_seen"][table.find(keys_of(_names(services)))]

    def alerts(self, firing: bool = False) -> pa.Table:
        """Firing and past alerts, or only the firing ones, oldest first."""
        return self.engine[Alerts].table(firing)

    def history(
        self,
        service: str,
        start: Time | None = None,
        end: Time | None = None,
        step: Duration | None = None,
    ) -> pa.Table:
        """A service's counts and percentiles for each step that had calls, oldest first.

        `step` is rounded up to what is still kept at `start`. Unset, it is the finest.
        """
        seconds = None if step is None else read_duration(step)
        return periods.points(self.engine, service, *read_period(start, end), seconds)

    def report(
        self,
        start: Time | None = None,
        end: Time | None = None,
        group: str | None = None,
        service: str | None = None,
    ) -> pa.Table:
        """How each service did from `start` until before `end`, the least available first.

        The period is widened to whole minutes, or to the hours or days that are still kept; the
        columns `start` and `end` say how far. An end that is not given is that of the calls.

        >>> monitor = TrustMonitor()
        >>> calls = {"service": "a", "ok": [True, True, True, False], "response_time": 0.1}
        >>> _ = monitor.observe(calls | {"time": 90})
        >>> monitor.report(60, 120).select(["service", "calls", "availability"]).to_pylist()
        [{'service': 'a', 'calls': 4.0, 'availability': 0.75}]
        """
        scope = periods.period(self.engine, *read_period(start, end)), group, service
        totals = periods.totals(self.engine, *scope)
        return periods.with_incidents(totals, periods.incidents(self.engine, *scope))

    def incidents(
        self,
        start: Time | None = None,
        end: Time | None = None,
        group: str | None = None,
        service: str | None = None,
    ) -> pa.Table:
        """The incidents that `report` counts, with their times and cost, by onset."""
        period = periods.period(self.engine, *read_period(start, end))
        return periods.incidents(self.engine, period, group, service)

    def retire(self, service: str) -> bool:
        """End a service's alerts and expect no more calls to it. False if it is unknown.

        If it is called again, it learns its baselines anew.
        """
        return self.engine[Alerts].retire(service)

    def delete(self, service: str) -> bool:
        """Forget a service with its scores and history, and end its alerts. False if unknown."""
        return delete_service(self.engine, service)

    def silence(
        self,
        silence: Silence | None = None,
        /,
        *,
        service: str | None = None,
        group: str | None = None,
        user: str | None = None,
        start: Time | None = None,
        until: Time | None = None,
        duration: Duration | None = None,
        comment: str = "",
    ) -> Silence:
        """Tell no one of a service's, a group's or a user's trouble, from `start` or from now.

        Its alerts stay warnings, and its calls stay out of the baselines. It runs by `clock`,
        unless it is over by that already: then it is for recorded calls, and runs by their times.
        A whole `Silence` may be given instead, and replaces any with the same id.

        >>> TrustMonitor(clock=lambda: 1000.0).silence(service="a", duration="2h").end
        8200.0
        """
        request: dict[str, Any] = {"service": service, "group": group, "user": user}
        request |= {"start": start, "end": until, "duration": duration, "comment": comment}
        if silence is None:
            silence = new_silence(self._clock(), recorded_time=self.engine.state.now, **request)
        elif not isinstance(silence, Silence) or any(request.values()):
            raise InputError('use keywords alone, as in silence(service="a", duration="2h")')
        self.engine[Alerts].silence(silence)
        return silence

    def unsilence(self, id: str) -> bool:
        """End a silence now. False if it is unknown."""
        return self.engine[Alerts].unsilence(id)

    def silences(self) -> list[Silence]:
        """The current and the planned silences."""
        return self.engine[Alerts].silences.list(self._clock())

    @property
    def outbox(self) -> Outbox:
        """The notices that the webhooks are owed, for `monitor.delivery`."""
        return self.engine[Alerts].outbox

    def samples(self) -> pa.Table:
        """The bounded sample of recent calls that the slow lane reads."""
        return self.engine[Samples].table()

    def methods(self) -> MethodScores:
        """Run the five published methods on the sample now, which can take seconds."""
        from monitor.methods.scoring import score_services  # slow to import

        return score_services(self.samples(), self.settings.methods)

    def explain(
        self,
        service: str,
        user: str | None = None,
        given: dict[str, str] | None = None,
        preferences: dict[str, float] | None = None,
        start: float | None = None,
        end: float | None = None,
    ) -> dict[str, Any]:
        """Say what goes with a service's bad calls, and its trust given conditions or preferences.

        For example `given={"region": "eu"}`, or `preferences={"response_time": 2, "price": -1}`.
        It describes the service's incident, if it has one now or had one from `start` to `end`.
        """
        from monitor.methods.explanation import explain  # slow to import

        question: dict[str, Any] = {"user": user, "given": given, "preferences": preferences}
        samples, focus = self.case(service, start, end)
        return explain(samples, service, self.settings.methods, focus, **question)

    def case(self, service: str, start: float | None, end: float | None) -> tuple[pa.Table, Focus]:
        """What `explain` answers from: the sampled calls, and the span that it describes."""
        is_own = (pc.field("subject") == service) & pc.field("kind").isin(SERVICE_ALERTS)
        focus = focus_of(self.alerts().filter(is_own), self.engine.state.now, start, end)
        return self.engine[Samples].table(service), focus

    def accuracy(self) -> Accuracy:
        """How well recent calls were forecast, each before it was learned."""
        return self.engine[Scorecard].accuracy()

    def totals(self) -> Totals:
        """The running counts."""
        state, sizes = self.engine.state, queries.sizes(self.engine)
        return Totals(
            accepted=state.counts["accepted"],
            duplicates=state.counts["duplicates"],
            late=self._late_calls,
            rejected=dict(state.rejected),
            time=state.now or None,
            rows=sizes,
            evicted={name: state.counts[f"evicted_{name}"] for name in sizes},
        )

    @property
    def _late_calls(self) -> int:
        return self.engine.state.stream["clock"]["late"].item(0)

    def snapshot(self) -> bytes:
        """The whole state."""
        return self.engine.state.dump(whole=True)

    def changes(self) -> bytes:
        """What changed since the last `snapshot` or `changes`."""
        return self.engine.state.dump(whole=False)

    def restore(self, blob: bytes | memoryview) -> None:
        """Take a snapshot as the state, or apply the changes that came next."""
        self.engine.state.load(blob)


def _is_listed(values: Any) -> bool:
    return hasattr(values, "__len__") and not isinstance(values, str)


def _names(values: Any) -> Names:
    """Read names as `observe` does."""
    return names_in(as_column(values))[0]
