"""Models: the papers' scores, and how well each model forecasts."""

from grafana_foundation_sdk.builders.dashboard import Dashboard

from grafana.generator import queries as q
from grafana.generator import styles
from grafana.generator.frame import frame, one_service
from grafana.generator.panels import Column, chart, listing, number

THIS = 'service="$service"'
FORECAST, LABELLERS = 'model="personal"', 'model!="personal"'


def build() -> Dashboard:
    forecast = q.value("calibration_predicted_ratio", by="bin")
    outcome = q.value("calibration_observed_ratio", by="bin")
    panels = [
        chart(
            "Scores by method",
            "The chosen service's trust, beside the score that each paper's method gives it.",
            {
                "trust": q.value("service_trust", THIS),
                "{{method}}": q.value("service_score", THIS, by="method"),
            },
            styles.SHARE,
            width=24,
        ),
        chart(
            "Forecast accuracy",
            "How often the live engine foresaw whether a call would be good, before it saw it. "
            "Where nearly all calls are good this is high anyway: the Brier score says more.",
            {"trust": q.value("classifier_accuracy", FORECAST)},
            styles.SHARE,
        ),
        chart(
            "Prediction error",
            "The matrix factorization's mean absolute log error on each call, before it learns "
            "from it: 0.1 is about 10%.",
            {"{{target}}": q.value("prediction_error", by="target")},
            styles.NUMBER,
        ),
        listing(
            "Calibration",
            "Calls by the trust that was forecast for them. With honest forecasts, the share "
            "that was good matches.",
            {"bin": "Bin"},
            {
                "Forecast": Column(forecast, styles.SHARE, bar=True),
                "Were good": Column(outcome, styles.SHARE, bar=True),
                "Gap": Column(f"{outcome} - {forecast}", styles.GAP),
            },
            sort=["Forecast"],
            height=11,
        ),
        chart(
            "Brier score",
            "The mean squared error of trust as a forecast of the next call. Lower is better, and "
            "always saying 50% scores 0.25.",
            {"{{score}}": q.value("brier_score", by="score")},
            styles.NUMBER,
        ).height(11),
        chart(
            "Not a forecast: agreement with the labels",
            "The papers' classifiers are shown the response time from which a call's label was "
            "made, so they agree with it even where calls are coin flips. This says only that "
            "they have learned the fuzzy rules.",
            {"{{model}}": q.value("classifier_accuracy", LABELLERS, by="model")},
            styles.SHARE,
            width=8,
        ),
        chart(
            "Not a forecast: kappa",
            "The same agreement beyond chance: 1 is perfect, and 0 is guessing.",
            {"{{model}}": q.value("classifier_kappa", by="model")},
            styles.NUMBER,
            width=8,
        ),
        number(
            "Sampled calls",
            "The calls that the papers' methods saw in their latest run.",
            q.value("slow_lane_samples"),
            styles.COUNT,
        ).height(8),
        number(
            "Age of the papers' scores",
            "The time since their latest run.",
            f"time() - ({q.value('slow_lane_last_run_timestamp_seconds')} > 0)",
            styles.SECONDS,
        ).height(8),
    ]
    return frame(
        "Models",
        "The papers' scores, and how well each model forecasts.",
        panels,
        alerts=q.firing(q.SERVICE_ALERTS, 'subject="$service"'),
        variables=[one_service()],
    )
