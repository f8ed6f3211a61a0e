"""Service: one service's trust, and what lies behind it."""

from grafana_foundation_sdk.builders import table, timeseries
from grafana_foundation_sdk.builders.dashboard import Dashboard

from grafana.generator import queries as q
from grafana.generator import styles
from grafana.generator.frame import frame, one_service
from grafana.generator.panels import Column, chart, listing, number, properties

THIS = 'service="$service"'
ALERTS = (q.SERVICE_ALERTS, 'subject="$service"')
CALLS = q.rate("service_calls_total", THIS)


def build() -> Dashboard:
    its_group = q.value("service_rank", THIS, by="group")
    rivals = (
        f"bottomk(5, {q.value('service_rank', by='service, group')} and on (group) {its_group})"
    )
    panels = [
        number(
            "Trust",
            "The chance that the next call is good: successful, and within the objective.",
            q.value("service_trust", THIS),
            styles.TRUST,
        ),
        number("State", "The monitor's verdict on it.", q.states(THIS, by=""), styles.STATE, 3),
        number("Rank", "Its place in its group.", q.value("service_rank", THIS), styles.COUNT, 2),
        number(
            "Paged",
            "Its firing alerts that have paged.",
            q.count(q.firing(*ALERTS, q.PAGED)),
            styles.PROBLEMS,
            2,
        ),
        number(
            "Warnings",
            "Its firing alerts that have not paged.",
            q.count(q.firing(*ALERTS, q.UNPAGED)),
            styles.WARNINGS,
            2,
        ),
        number(
            "Objective",
            "The response time within which a call is good. Its table says which calls it is for.",
            q.value("service_objective_seconds", THIS),
            styles.SECONDS,
            3,
        ),
        number("Calls", "Calls reported a second.", CALLS, styles.CALL_RATE),
        number(
            "Dissenting callers",
            "Callers whose own view of the service is far from the shared one.",
            q.value("service_dissenting_callers", THIS),
            styles.WARNINGS,
        ),
        _trust(),
        listing(
            "Best of its group",
            'The first five places. Services in "ungrouped" cannot stand in for each other.',
            {"service": "Service", "group": "Group"},
            {
                "Rank": Column(rivals, styles.COUNT),
                "Trust": Column(
                    f"{q.value('service_trust', by='service, group')} and {rivals}", styles.TRUST
                ),
            },
            sort=["Rank"],
            width=8,
        ),
        _objective(),
        _response_time(),
        chart(
            "Failures and throttling",
            "Failed is of the judged calls, each by its weight. Throttled is the share of the "
            "reported calls that were answered with 429.",
            {
                "Failed": q.ratio(
                    q.rate("service_weighted_failures_total", THIS),
                    q.rate("service_weighted_judged_total", THIS),
                ),
                "Throttled": q.ratio(q.rate("service_throttled_total", THIS), CALLS),
            },
            styles.BAD_SHARE,
        ).axis_soft_max(0.05),
        chart(
            "Callers with the worst view",
            "Personal trust. If all lines fall, the service is at fault; if one does, look at "
            "that caller. A large fleet exports only the views of callers who dissent or alert.",
            {"{{user}}": q.lowest("pair_trust", THIS, by="user")},
            styles.TRUST,
        ).no_value("No caller dissents"),
        chart(
            "Traffic",
            "Calls reported a second. With few judged calls the interval of trust widens. A "
            "cancelled call is a failure if its caller had waited long. Otherwise it is not "
            "judged, nor are callers' errors and health checks beside real work.",
            {
                "Calls": CALLS,
                "Cancelled": q.rate("service_cancelled_total", THIS),
                "Not judged": q.rate("service_unjudged_total", THIS),
            },
            styles.CALL_RATE,
        ),
    ]
    return frame(
        "Service",
        "One service's trust, and what lies behind it.",
        panels,
        alerts=q.firing(*ALERTS),
        variables=[one_service()],
    )


def _trust() -> timeseries.Panel:
    blue = {"color": {"mode": "fixed", "fixedColor": "blue"}}
    edge = blue | {"custom.lineWidth": 0}
    band = edge | {"custom.fillBelowTo": "Low", "custom.fillOpacity": 20}
    return (
        chart(
            "Trust and its 90% interval",
            "Little or old evidence gives a wide band.",
            {
                "Trust": q.value("service_trust", THIS),
                "Low": q.value("service_trust_low", THIS),
                "High": q.value("service_trust_high", THIS),
            },
            styles.TRUST,
            width=16,
        )
        .override_by_name("Trust", properties(blue))
        .override_by_name("Low", properties(edge))
        .override_by_name("High", properties(band))
    )


def _objective() -> table.Panel:
    labels = {"learned": "Learned", "operation": "For the operation", "tokens": "For tokens"}
    info = q.value("service_objective_info", THIS, by=", ".join(labels))
    seconds = q.value("service_objective_seconds", THIS)
    return listing(
        "What the objective is for",
        "It is that of the busiest operation, and for a language model that of an answer of the "
        "typical size. The built-in page has every operation's.",
        labels,
        {"Objective": Column(f"{info} * on () group_left () {seconds}", styles.SECONDS)},
        sort=[],
        width=24,
        height=4,
    )


def _response_time() -> timeseries.Panel:
    dashed = {
        "color": {"mode": "fixed", "fixedColor": "red"},
        "custom.lineStyle": {"fill": "dash", "dash": [10, 10]},
    }
    return chart(
        "Response time against the objective",
        "Percentiles of recent successful calls. Calls above the dashed line are not good, unless "
        "their operation or size has a longer objective. A large fleet exports them only for "
        "alerting, leading and busy services.",
        {
            "p{{percentile}}": q.value("service_response_time_seconds", THIS, by="percentile"),
            "Objective": q.value("service_objective_seconds", THIS),
        },
        styles.SECONDS,
    ).override_by_name("Objective", properties(dashed))
