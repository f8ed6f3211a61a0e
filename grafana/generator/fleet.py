"""Fleet: what is wrong, whose fault it is, and what to use instead."""

from collections.abc import Callable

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
BUDGET_ROWS = 15
TRUST = q.value("service_trust", q.IN_GROUP, by=BY)


def build() -> Dashboard:
    places = (
        CustomVariable("places")
        .label("Places a group")
        .values("3,10,25,100")
        .current(VariableOption(text="10", value="10"))
    )
    least = _availability(q.growth)
    panels = [
        number(
            "Paged",
            "Firing alerts that have lasted and become critical, about any group or caller.",
            q.count(q.firing(q.PAGED)),
            styles.PROBLEMS,
            width=3,
        ),
        number(
            "Warnings",
            "Firing alerts that have not paged, about any group or caller.",
            q.count(q.firing(q.UNPAGED)),
            styles.WARNINGS,
            width=3,
        ),
        number(
            "Down or refusing",
            "Services of the chosen groups that do not work, with or without an alert.",
            q.count(q.value("service_state", q.IN_GROUP, 'state=~"down|refusing"', by="service")),
            styles.PROBLEMS,
        ),
        number(
            "Services",
            "All the services that the monitor tracks.",
            q.value("tracked", 'kind="services"'),
            styles.COUNT,
            width=3,
        ),
        number(
            "Services not shown",
            "Left out of the metrics by the series budget. Alerting services are always in, "
            "and the built-in page has them all.",
            q.value("series_omitted", 'kind="services"'),
            styles.COUNT,
            width=3,
        ),
        last_call(),
        readiness(),
        _alerting_services(),
        _alerting_groups(),
        degraded_callers(width=12),
        _budgets(),
        chart(
            "Availability",
            f"The share of calls that did not fail, in the {q.LINES} groups where it was lowest "
            "over the time range. A call that found no upstream has failed.",
            {"{{group}}": f"{_availability(q.rate)} and bottomk({q.LINES}, {least})"},
            styles.AVAILABILITY,
        )
        .axis_soft_min(0.99)
        .axis_soft_max(1),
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
        alerts=q.firing(q.PAGED, q.IN_GROUP),
        variables=[any_of("group", "Group", "service_trust"), places],
    )


def _alerting_services() -> Panel:
    labels = {
        "subject": "Service",
        "kind": "Alert",
        "severity": "Severity",
        "silenced": "Silenced",
        "cause": "Cause",
        "alternative": "Use instead",
        "alternative_state": "Its state",
    }
    alerts = q.firing(q.SERVICE_ALERTS, q.IN_GROUP, by=", ".join(labels))
    trust = q.relabel(q.value("service_trust", by="service"), "service", "subject")
    return listing(
        "Services at fault",
        "Firing alerts about a service, with the best other service of its group now. One that is "
        "unknown or silent is untested. An alert is a warning until it pages.",
        labels,
        {"Trust now": Column(q.beside(alerts, trust), styles.TRUST, bar=True)},
        sort=["Trust now"],
        width=24,
    )


def _alerting_groups() -> Panel:
    labels = {"subject": "Group", "kind": "Alert", "severity": "Severity", "cause": "Cause"}
    alerts = q.firing(q.GROUP_ALERTS, q.IN_GROUP, by=", ".join(labels))
    best = q.relabel(q.value("service_trust", by="group"), "group", "subject")
    return listing(
        "Groups at fault",
        "Groups in which every service in use is in trouble. Look at what they share. The group "
        "pages once, and its services' alerts stay warnings. With the cause no_upstream, calls "
        "reach no service, so trust stays as it was: look at health checks and service discovery.",
        labels,
        {"Best trust": Column(q.beside(alerts, best), styles.TRUST)},
        sort=["Best trust"],
    )


def _availability(over: Callable[..., str]) -> str:
    failed, judged = (
        over(metric, q.IN_GROUP, by="group")
        for metric in ("group_failures_total", "group_judged_total")
    )
    return f"(1 - {q.ratio(failed, judged)})"


def _budgets() -> Panel:
    month = q.value("group_availability_ratio", q.IN_GROUP, by="group")
    left = q.value("group_error_budget_left_ratio", q.IN_GROUP, by="group")
    worst = (f"bottomk({BUDGET_ROWS}, {each})" for each in (_availability(q.growth), month, left))
    shown = f"({' or '.join(worst)})"
    return listing(
        "Availability and error budgets",
        "The groups that did worst, with every call counted by its weight. The budget is what "
        "their services' targets let miss in 30 days, and under zero it is overspent. A group "
        "has none until a target is set.",
        {"group": "Group"},
        {
            "In this range": Column(f"{_availability(q.growth)} and {shown}", styles.AVAILABILITY),
            "30 days": Column(f"{month} and {shown}", styles.AVAILABILITY),
            "Budget left": Column(f"{left} and {shown}", styles.BUDGET),
        },
        sort=["In this range"],
    )


def _ranking() -> Panel:
    ranks = f"({q.value('service_rank', q.IN_GROUP, by=BY)} <= $places)"

    def ranked(metric: str, *matchers: str) -> str:
        return f"{q.value(metric, q.IN_GROUP, *matchers, by=BY)} and {ranks}"

    return listing(
        "Ranking",
        "The first places of each group. What is known to work comes before the unknown, and that "
        "before what is known not to. Then reliability and speed decide. The objective is that of "
        "the busiest operation, and may be learned: the service's dashboard says.",
        {"group": "Group", "service": "Service"},
        {
            "Rank": Column(ranks, styles.COUNT),
            "State": Column(f"{q.states(q.IN_GROUP, by=BY)} and {ranks}", styles.STATE),
            "Trust": Column(ranked("service_trust"), styles.TRUST, bar=True),
            "Low": Column(ranked("service_trust_low"), styles.SHARE),
            "High": Column(ranked("service_trust_high"), styles.SHARE),
            "p90": Column(
                ranked("service_response_time_seconds", 'percentile="90"'), styles.SECONDS
            ),
            "Objective": Column(ranked("service_objective_seconds"), styles.SECONDS),
        },
        sort=["Rank", "Group"],
        width=16,
        height=12,
    )


def _movers() -> Panel:
    means = q.read("service_trust", q.IN_GROUP, how=lambda raw: f"avg_over_time({raw}[$__range])")
    change = f"({TRUST} - max by ({BY}) ({means}))"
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
