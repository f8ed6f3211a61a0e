"""Fleet: what is wrong, whose fault it is, and what to use instead."""

from grafana_foundation_sdk.builders.dashboard import CustomVariable, Dashboard
from grafana_foundation_sdk.builders.table import Panel
from grafana_foundation_sdk.models.dashboard import VariableOption

from grafana.generator import queries as q
from grafana.generator import styles
from grafana.generator.callers import degraded_callers
from grafana.generator.frame import any_of, frame
from grafana.generator.panels import Column, bars, chart, listing, number
from grafana.generator.pipeline import last_call, readiness

BY = "service, group"
TRUST = q.value("service_trust", q.IN_GROUP, by=BY)


def build() -> Dashboard:
    places = (
        CustomVariable("places")
        .label("Places a group")
        .values("3,10,25,100")
        .current(VariableOption(text="10", value="10"))
    )
    panels = [
        number(
            "Services alerting",
            "Services of the chosen groups with a firing alert.",
            q.count(q.firing(q.SERVICE_ALERTS, q.IN_GROUP, by="subject")),
            styles.PROBLEMS,
        ),
        number(
            "Callers alerting",
            "Callers whose own side has gone bad, or whose reports disagree with the others'.",
            q.count(q.firing(q.CALLER_ALERTS, by="subject")),
            styles.WARNINGS,
        ),
        number(
            "Services",
            "All the services that the monitor tracks.",
            q.value("tracked", 'kind="services"'),
            styles.COUNT,
        ),
        number(
            "Services not shown",
            "Left out of the metrics by the series budget. Alerting services are always in, "
            "and the built-in page has them all.",
            q.value("series_omitted", 'kind="services"'),
            styles.COUNT,
        ),
        last_call(),
        readiness(),
        _alerting_services(),
        degraded_callers(width=8),
        _ranking(),
        _movers(),
        chart(
            "Least trusted",
            f"The {q.LINES} services whose trust fell lowest in the time range.",
            {"{{service}}": q.lowest("service_trust", q.IN_GROUP, by="service")},
            styles.TRUST,
            width=16,
        ),
        bars(
            "Services by trust",
            "Every service of every group, including those that the series budget leaves out.",
            {"{{band}}%": q.value("services_by_trust", by="band")},
            styles.COUNT,
            width=8,
        ).min(0),
    ]
    return frame(
        "Fleet",
        "What is wrong, whose fault it is, and what to use instead.",
        panels,
        alerts=q.firing('severity="critical"', q.IN_GROUP),
        variables=[any_of("group", "Group", "service_trust"), places],
    )


def _alerting_services() -> Panel:
    alerts = q.firing(q.SERVICE_ALERTS, q.IN_GROUP, by="kind, subject, cause, alternative")
    trust = q.relabel(q.value("service_trust", by="service"), "service", "subject")
    return listing(
        "Services at fault",
        "Firing alerts about a service, with the best other service of its group when each fired. "
        'The cause "refusals" points at one caller\'s key or address instead.',
        {"subject": "Service", "kind": "Alert", "cause": "Cause", "alternative": "Use instead"},
        {"Trust now": Column(q.beside(alerts, trust), styles.TRUST, bar=True)},
        sort=["Trust now"],
        width=16,
    )


def _ranking() -> Panel:
    ranks = f"({q.value('service_rank', q.IN_GROUP, by=BY)} <= $places)"

    def ranked(metric: str, *matchers: str) -> str:
        return f"{q.value(metric, q.IN_GROUP, *matchers, by=BY)} and {ranks}"

    return listing(
        "Ranking",
        "The first places of each group. Rank follows the lower end of the 90% interval, so a "
        "service with little evidence does not lead.",
        {"group": "Group", "service": "Service"},
        {
            "Rank": Column(ranks, styles.COUNT),
            "Trust": Column(ranked("service_trust"), styles.TRUST, bar=True),
            "Low": Column(ranked("service_trust_low"), styles.SHARE),
            "High": Column(ranked("service_trust_high"), styles.SHARE),
            "p90": Column(
                ranked("service_response_time_seconds", 'percentile="90"'), styles.SECONDS
            ),
        },
        sort=["Rank", "Group"],
        width=16,
        height=12,
    )


def _movers() -> Panel:
    mean = f"max by ({BY}) (avg_over_time({q.select('service_trust', q.IN_GROUP)}[$__range]))"
    change = f"({TRUST} - {mean})"
    biggest = f"topk({q.LINES}, abs({change}))"
    return listing(
        "Biggest movers",
        "The services whose trust is furthest from its own mean over the time range.",
        {"service": "Service"},
        {
            "Change": Column(f"max by (service) ({change} and {biggest})", styles.CHANGE),
            "Trust": Column(f"max by (service) ({TRUST} and {biggest})", styles.TRUST),
        },
        sort=["Change"],
        width=8,
        height=12,
    )
