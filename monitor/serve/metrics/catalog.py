"""Every metric's name, labels and meaning. A name that ends in `_total` is a counter."""

from collections.abc import Iterable, Iterator
from itertools import islice
from math import isnan
from typing import Any, NamedTuple

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from monitor.engine.engine import PASSES

PREFIX = "trustmon_"
SERIES_A_PART = 64
_SERVICE = ("service", "group")
_ALERT = ("kind", "subject")

DECLARED = {f"service_{metric.name}": metric for model in PASSES for metric in model.metrics}
"""The metrics that the engine's models declare, each for a column of the services."""
ALERT_LABELS = (
    "group",
    "severity",
    "cause",
    "alternative",
    "alternative_state",
    "title",
    "measure",
    "silenced",
)

CATALOG: dict[str, tuple[tuple[str, ...], str]] = {
    "service_trust": (_SERVICE, "The chance that the next call is good."),
    "service_trust_low": (_SERVICE, "The lower end of trust's 90% interval."),
    "service_trust_high": (_SERVICE, "The upper end of trust's 90% interval."),
    "service_rank": (_SERVICE, "The place within the group, from 1."),
    "service_state": (
        (*_SERVICE, "state", "subject"),
        "1, with the service's state as a label, and its name as in an alert.",
    ),
    "service_response_time_seconds": (
        (*_SERVICE, "percentile"),
        "The 50th, 90th and 99th percentile of recent successes.",
    ),
    **{name: (_SERVICE, metric.meaning) for name, metric in DECLARED.items()},
    "service_objective_info": (
        (*_SERVICE, "learned", "operation", "tokens"),
        "1, with whether the objective was learned, and the calls that it is for.",
    ),
    "service_dissenting_callers": (_SERVICE, "Users whose reports stand against the others'."),
    "service_score": ((*_SERVICE, "method"), "A published method's score, from 0 to 1."),
    "group_judged_total": (("group",), "Good and bad calls to the group, by weight."),
    "group_failures_total": (("group",), "Those of them that failed, or found no upstream."),
    "group_availability_ratio": (("group",), "The share of them that did not, over 30 days."),
    "group_error_budget_left_ratio": (
        ("group",),
        "What is left of its services' error budgets for those days; negative if overspent.",
    ),
    "user_reputation": (("user",), "How far the user's reports agree with the others'."),
    "user_calls_total": (("user",), "Calls that the user reported."),
    "user_good_calls_total": (("user",), "Those of them that were good."),
    "user_clock_offset_seconds": (
        ("user",),
        "How far the user's clock is ahead; negative if behind. Only while it is off.",
    ),
    "pair_trust": (("user", *_SERVICE), "The chance that this user's next call is good."),
    "services_by_trust": (("band",), "All services, counted by their trust in percent."),
    "series_omitted": (("kind",), "Services, details, users and pairs that were left out."),
    "alert_firing": ((*_ALERT, *ALERT_LABELS), "1 for each alert that is firing."),
    "alert_before": (_ALERT, "The alert's measure before its onset."),
    "alert_after": (_ALERT, "The alert's measure now."),
    "classifier_accuracy": (
        ("model",),
        "The share of recent labels that it got right. Only `personal` forecasts: the papers' "
        "classifiers see the call's response time.",
    ),
    "classifier_kappa": (
        ("model",),
        "Cohen's kappa of the papers' classifiers. It measures no forecast.",
    ),
    "brier_score": (("score",), "The mean squared error of recent forecasts of a good call."),
    "calibration_predicted_ratio": (("bin",), "The mean forecast in each tenth of their range."),
    "calibration_observed_ratio": (("bin",), "The share of good calls among those forecasts."),
    "prediction_error": (("target",), "The mean absolute log error: 0.1 is about 10%."),
    "slow_lane_samples": ((), "The calls that the methods last saw."),
    "slow_lane_last_run_timestamp_seconds": ((), "When the methods last finished."),
    "calls_accepted_total": ((), "Calls learned and committed."),
    "calls_rejected_total": (("reason",), "Rows refused."),
    "rows_skipped_total": (("reason",), "Spans sent to this process that were no calls."),
    "calls_duplicate_total": ((), "Calls dropped because their id was seen before."),
    "calls_late_total": ((), "Calls that came long after later ones."),
    "tracked": (("kind",), "The services, users and pairs that are held."),
    "evictions_total": (("kind",), "Rows dropped to stay within the limits."),
    "engine_time_seconds": ((), "The calls' own clock, in Unix time."),
    "last_call_timestamp_seconds": ((), "When new calls were last committed."),
    "last_commit_timestamp_seconds": ((), "When anything was last committed."),
    "commit_duration_seconds": ((), "The count of commits, and the time that they took."),
    "state_bytes": ((), "The size of the stored logs of commits."),
    "lag_records": ((), "Input waiting to be learned: calls, or in a cluster Kafka records."),
    "missing_records": ((), "Kafka records that retention removed before they were learned."),
    "ready": ((), "1 while every dependency is up."),
    "dependency_up": (("dependency",), "1 while the disk, Kafka or Redis is usable."),
    "scores_stale": ((), "1 while the scores may be out of date, and are left out."),
    "webhook_deliveries_total": (
        ("receiver", "outcome"),
        "Posts that were `sent` or `failed`, and notices that were `dropped`.",
    ),
    "webhook_owed_notices": (("receiver",), "Notices that wait to be sent."),
    "webhook_oldest_owed_seconds": (("receiver",), "How long the oldest has waited, or 0."),
    "webhook_last_drop_timestamp_seconds": (("receiver",), "When one was last dropped, or 0."),
    "http_requests_total": (("route", "code"), "Requests that this process answered."),
}


class Family(NamedTuple):
    """A metric's rows of label values and then a value. An unknown value is left out."""

    name: str
    series: Iterable[tuple[Any, ...]]

    def parts(self) -> Iterator[Metric]:
        """The metric a few series at a time, since a scrape is written in short turns."""
        labels, meaning = CATALOG[self.name]
        kind = CounterMetricFamily if self.name.endswith("_total") else GaugeMetricFamily
        series, rows = iter(self.series), None
        while rows is None or len(rows) == SERIES_A_PART:
            metric = kind(PREFIX + self.name, meaning, labels=labels)
            for *names, value in (rows := list(islice(series, SERIES_A_PART))):
                if value is not None and not isnan(value):
                    metric.add_metric(names, value)
            yield metric


def single(name: str, value: float | None) -> Family:
    """A metric that has no labels."""
    return Family(name, [(value,)])
