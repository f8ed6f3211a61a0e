"""The series that describe the monitor itself: its input, its state and its models' accuracy."""

from collections.abc import Iterator

from prometheus_client.core import Metric, SummaryMetricFamily

from monitor.engine.scores.scorecard import Accuracy
from monitor.inputs.calls import REASONS
from monitor.methods.ranking import MethodScores
from monitor.runtime.backend import Health
from monitor.serve.metrics.catalog import CATALOG, PREFIX, Family, single
from monitor.serve.reporters import FORBIDDEN_USER
from monitor.trust_monitor import Totals


def total_metrics(totals: Totals) -> Iterator[Family]:
    """The durable counts."""
    # Each reason is there from 0, or `rate` would miss its first rejections.
    rejected = dict.fromkeys([*REASONS, FORBIDDEN_USER], 0) | totals.rejected
    yield single("calls_accepted_total", totals.accepted)
    yield Family("calls_rejected_total", rejected.items())
    yield single("calls_duplicate_total", totals.duplicates)
    yield single("calls_late_total", totals.late)
    yield Family("tracked", totals.rows.items())
    yield Family("evictions_total", totals.evicted.items())
    yield single("engine_time_seconds", totals.time)


def health_metrics(health: Health) -> Iterator[Family | Metric]:
    """How the pipeline is doing."""
    headers = [shard.header for shard in health.shards]
    last_commit = max((header.time for header in headers), default=0.0)
    yield single("ready", not health.problems)
    yield Family("dependency_up", ((name, not why) for name, why in health.dependencies.items()))
    yield single("scores_stale", bool(health.stale))
    yield single("lag_records", health.lag)
    yield single("missing_records", health.missing)
    yield single("state_bytes", health.stored_bytes)
    yield single("last_call_timestamp_seconds", health.last_call or None)
    yield single("last_commit_timestamp_seconds", last_commit or None)
    yield SummaryMetricFamily(
        PREFIX + "commit_duration_seconds",
        CATALOG["commit_duration_seconds"][1],
        count_value=sum(header.commits for header in headers),
        sum_value=sum(header.commit_seconds for header in headers),
    )


def model_metrics(accuracy: Accuracy, scores: MethodScores | None, at: float) -> Iterator[Family]:
    """The prequential accuracy of the fast lane, and of the slow lane's run that ended `at`."""
    models = {
        f"{row['method']}: {row['classifier']}": row
        for row in (scores.classifiers.to_pylist() if scores else [])
    }
    accuracies = {"personal": accuracy.accuracy} | {k: row["accuracy"] for k, row in models.items()}
    yield Family("classifier_accuracy", accuracies.items())
    yield Family("classifier_kappa", ((model, row["kappa"]) for model, row in models.items()))
    yield Family("brier_score", [("personal", accuracy.brier)])
    yield Family("prediction_error", [("response_time", accuracy.response_time_error)])
    bins = {f"{10 * i}-{10 * i + 10}": row for i, row in enumerate(accuracy.calibration)}
    yield Family("calibration_predicted_ratio", ((k, said) for k, (_, said, _) in bins.items()))
    yield Family("calibration_observed_ratio", ((k, seen) for k, (_, _, seen) in bins.items()))
    yield single("slow_lane_samples", sum(scores.services["samples"].to_pylist()) if scores else 0)
    yield single("slow_lane_last_run_timestamp_seconds", at or None)
