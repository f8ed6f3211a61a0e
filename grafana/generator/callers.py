"""Callers: whose reports to believe, who has trouble of their own, and who sees what."""

from collections.abc import Callable

from grafana_foundation_sdk.builders.dashboard import Dashboard
from grafana_foundation_sdk.builders.table import Panel

from grafana.generator import queries as q
from grafana.generator import styles
from grafana.generator.frame import any_of, frame
from grafana.generator.panels import Column, chart, listing

CHOSEN = 'user=~"$user"'
ROWS = 50


def build() -> Dashboard:
    over_range = _good_share(CHOSEN, over=q.growth)
    panels = [
        degraded_callers(width=8),
        chart(
            "Lowest reputations",
            f"The {q.LINES} callers whose reputation fell lowest in the time range. Reputation is "
            "how far a caller's reports agree with the others'.",
            {"{{user}}": q.lowest("user_reputation", CHOSEN, by="user")},
            styles.REPUTATION,
            width=16,
        ),
        _reputations(),
        _views(),
        chart(
            "Lowest shares of good calls",
            "A caller whose line falls alone has a problem on its own side.",
            {"{{user}}": f"{_good_share(CHOSEN)} and bottomk({q.LINES}, {over_range})"},
            styles.SHARE,
            width=24,
        ),
    ]
    return frame(
        "Callers",
        "Whose reports to believe, who has trouble of their own, and who sees what.",
        panels,
        alerts=q.firing(q.CALLER_ALERTS, 'subject=~"$user"'),
        variables=[
            any_of("user", "Caller", "user_reputation"),
            any_of("group", "Group", "service_trust"),
        ],
    )


def degraded_callers(width: int) -> Panel:
    alerts = q.firing(q.CALLER_ALERTS, by="kind, subject, severity")
    good = q.relabel(_good_share(), "user", "subject")
    return listing(
        "Callers at fault",
        "Firing alerts that are the caller's doing. No service is blamed for them.",
        {"subject": "Caller", "kind": "Alert", "severity": "Severity"},
        {"Good calls": Column(q.beside(alerts, good), styles.TRUST)},
        sort=["Good calls"],
        width=width,
    )


def _good_share(*matchers: str, over: Callable[..., str] = q.rate) -> str:
    good, calls = (
        over(metric, *matchers, by="user")
        for metric in ("user_good_calls_total", "user_calls_total")
    )
    return f"({q.ratio(good, calls)})"


def _reputations() -> Panel:
    worst = f"bottomk({ROWS}, {q.value('user_reputation', CHOSEN, by='user')})"
    return listing(
        "Reputation",
        f"The {ROWS} lowest. A caller with a low one counts for less in the shared scores.",
        {"user": "Caller"},
        {
            "Reputation": Column(worst, styles.REPUTATION, bar=True),
            "Good calls": Column(f"{_good_share()} and {worst}", styles.SHARE),
            "Calls": Column(
                f"{q.rate('user_calls_total', by='user')} and {worst}", styles.CALL_RATE
            ),
        },
        sort=["Reputation"],
        width=10,
        height=12,
    )


def _views() -> Panel:
    own = q.value("pair_trust", CHOSEN, q.IN_GROUP, by="user, service")
    gap = f"({own} - on (service) group_left () {q.value('service_trust', by='service')})"
    widest = f"topk({ROWS}, abs({gap}))"
    return listing(
        "Who sees what",
        f"The {ROWS} personal views that are furthest from the shared trust.",
        {"user": "Caller", "service": "Service"},
        {
            "Own trust": Column(f"{own} and {widest}", styles.TRUST, bar=True),
            "Against shared": Column(f"{gap} and {widest}", styles.CHANGE),
        },
        sort=["Against shared"],
        width=14,
        height=12,
    )
