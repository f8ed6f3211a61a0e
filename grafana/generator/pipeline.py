"""Pipeline: whether calls arrive, are learned and are stored."""

from grafana_foundation_sdk.builders import stat
from grafana_foundation_sdk.builders.dashboard import Dashboard

from grafana.generator import queries as q
from grafana.generator import styles
from grafana.generator.frame import frame
from grafana.generator.panels import chart, number

ACCEPTED = q.rate("calls_accepted_total")


def build() -> Dashboard:
    clock = q.select("engine_time_seconds")
    panels = [
        readiness(),
        last_call(),
        number("Calls", "Calls accepted a second.", ACCEPTED, styles.CALL_RATE),
        number(
            "Accepted",
            "All the calls that the state holds. A replay is done when this reaches its size.",
            q.value("calls_accepted_total"),
            styles.COUNT,
        ),
        number(
            "Rejected",
            "All the calls that were refused as bad input.",
            f"sum({q.value('calls_rejected_total', by='reason')})",
            styles.WARNINGS,
        ),
        number(
            "Lost to retention",
            "Records that Kafka deleted before a worker had read them.",
            q.value("missing_records"),
            styles.PROBLEMS,
        ),
        chart(
            "Rate",
            "A repeat of an id counts once. A late call is accepted, and counts at its own time.",
            {
                "Accepted": ACCEPTED,
                "Repeats": q.rate("calls_duplicate_total"),
                "Late": q.rate("calls_late_total"),
            },
            styles.CALL_RATE,
            width=8,
        ),
        chart(
            "Lag",
            "Records that wait to be learned. If it keeps growing, add workers.",
            {"Waiting": q.value("lag_records")},
            styles.COUNT,
            width=8,
        ),
        chart(
            "Rejections",
            "Bad input, by reason. Only reasons that have occurred are drawn.",
            {
                "{{reason}}": f"{q.rate('calls_rejected_total', by='reason')} "
                f"and {q.value('calls_rejected_total', by='reason')} > 0"
            },
            styles.CALL_RATE,
            width=8,
        ).no_value("None"),
        chart(
            "Commit time",
            "The mean time to store one batch's changes with its input position.",
            {
                "Mean": q.ratio(
                    q.rate("commit_duration_seconds_sum"), q.rate("commit_duration_seconds_count")
                )
            },
            styles.SECONDS,
            width=8,
        ),
        chart(
            "State size",
            "Stored state follows the number of services, callers and pairs, not the stream's age.",
            {
                "Stored": q.value("state_bytes"),
                "Server's memory": f"max(process_resident_memory_bytes{{{q.MONITOR}}})",
            },
            styles.BYTES,
            width=8,
        ),
        chart(
            "Tracked and evicted",
            "What the engine holds, and all that it has dropped to stay within its limits.",
            {
                "{{kind}}": q.value("tracked", by="kind"),
                "{{kind}} evicted": f"{q.value('evictions_total', by='kind')} > 0",
            },
            styles.COUNT,
            width=8,
        ),
        chart(
            "Replay: time left to cover",
            "How far the calls' own clock is behind the present. A sped-up replay starts in the "
            "past and brings it to zero; live traffic keeps it there.",
            {"Behind": f"clamp_min(time() - (max({clock}) > 0), 0)"},
            styles.SECONDS,
        ),
        chart(
            "Replay: speed",
            "Seconds of the calls' own time learned in each second. Live traffic runs at 1.",
            {
                "Speed": f"max(deriv({clock}[$__rate_interval]) "
                f"or deriv({clock}[{q.SEVERAL_SCRAPES}]))"
            },
            styles.SPEED,
        ),
    ]
    return frame(
        "Pipeline",
        "Whether calls arrive, are learned and are stored.",
        panels,
        alerts=q.firing('kind="StreamStopped"'),
    )


def readiness() -> stat.Panel:
    return number(
        "Monitor",
        "Not ready means that it is down or cannot reach its storage, and shows no fresh scores.",
        f"{q.value('ready')} or vector(0)",
        styles.READINESS,
    )


def last_call() -> stat.Panel:
    return number(
        "Since the last call",
        "When calls stop arriving, every score stands still.",
        f"clamp_min(time() - ({q.value('last_call_timestamp_seconds')} > 0), 0)",
        styles.AGE,
    )
