"""Rows as release 0.1.0 stored them, in format 1, turned into today's.

Each row is migrated on its own, so a log of changed rows can be applied entry by entry. Fields that
kept their names are copied before these functions run. The numbers here are format 1's own.
"""

from typing import Any

import numpy as np

from monitor.engine.core.table import Migration

_KINDS = (  # each with the table of its subjects, its measure, and whether it was critical
    ("TrustDrop", "services", "good_share", True),
    ("LatencyShift", "services", "response_time", False),
    ("CallsFailing", "services", "success_share", True),
    ("ServiceSilent", "services", "calls_per_second", False),
    ("CallerDegraded", "users", "good_share", True),
    ("ReputationDrop", "users", "reputation", False),
    ("StreamStopped", "stream", "calls_per_second", True),
)
_CAUSES = (None, "failures", "slowness", "refusals", "floor", "silence", "disagreement")
_DROP, _LATENCY, _FAILING, _SILENT, _DEGRADED, _REPUTATION = range(6)
_FAILURES, _SLOWNESS, _REFUSALS, _FLOOR = range(1, 5)
_LASTING = 3


def _put(records: np.ndarray, where: Any = Ellipsis, **fields: Any) -> None:
    """Set fields of the chosen records. A value is a number, or has one for every record."""
    for name, value in fields.items():
        records[name][where] = value[where] if np.ndim(value) else value


def _incident(detector: np.ndarray, watch: np.ndarray, firing: np.ndarray) -> None:
    """Carry a firing alert on as a lasting incident."""
    episode, incident = watch["episode"], detector["incident"]
    calls = np.maximum(episode["calls"], 1)
    _put(detector, firing, level=_LASTING)
    _put(
        incident, firing, onset=watch["onset"], first=watch["first"], last_hit=watch["onset"], gap=1
    )
    _put(incident["trouble"], firing, calls=calls, hits=episode["hits"], expected=watch["expected"])
    _put(incident["current"], firing, calls=calls, hits=episode["hits"])


def _rate(rate: np.ndarray, pace: np.ndarray, last_seen: np.ndarray) -> None:
    _put(rate, last=last_seen, gap=np.maximum(pace["gap"], 1e-6), calls=pace["calls"])


def _objectives(old: np.ndarray, new: np.ndarray) -> None:
    """Keep a learned objective, as if the service's first calls had all needed half of it."""
    objective, operations = old["objective"], new["operations"]
    seconds, learned, plain = objective["response_time"], objective["learned"], operations["plain"]
    _put(new["objective"], is_set=~learned & (seconds > 0) & (seconds != 1))
    _put(new["objective"], learned, response_time=1)
    _put(
        operations, group=old["group"], loosest=seconds, log_loosest=objective["log_response_time"]
    )
    _put(operations["checks"], worked=old["key"] != 0)
    usual, tail = old["alerts"]["latency"]["level"], np.maximum(seconds / 2, 1e-3)
    _put(plain, learned, calls=50, weight=50, recent_weight=50, usual=usual, lately=usual)
    _put(plain, learned, tail=tail, longest=tail, vote=tail, limit=seconds)
    _put(plain, normal_at=old["activity"]["last_seen"])
    plain["bins"][learned, (np.log(tail[learned] * 1e3) / 0.29).clip(0, 47).astype(int)] = 50


def _services(old: np.ndarray, new: np.ndarray, texts: dict[str, list]) -> None:
    _objectives(old, new)
    _put(new["activity"], unjudged=old["activity"]["caller_errors"])
    alerts, evidence, last_seen = old["alerts"], new["evidence"], old["activity"]["last_seen"]
    firing, silence, habit = alerts["firing"], alerts["silence"], alerts["drop"]["habit"]
    _put(new["clock"], latest=last_seen)
    _put(new["consensus"], record=old["consensus"]["good"])
    judged = old["activity"]["calls"] - old["activity"]["caller_errors"]
    _put(new["totals"], judged=judged, failures=old["activity"]["failures"])
    _put(new["totals"], calls=old["activity"]["calls"], refusals=old["activity"]["caller_errors"])
    edges = new["histogram"]["edges"]  # its calls may have lain anywhere in their bins
    edges[old["key"] != 0] = np.resize([1, 255], edges.shape[1])
    _put(new["classifier"], advantage=4.0 * (old["key"] != 0))
    _put(
        evidence,
        group=old["group"],
        retired=alerts["retired"],
        scale=alerts["sampling"]["heaviest"],
    )
    _put(evidence, firing.any(axis=1), review_at=last_seen)
    _rate(evidence["rate"], alerts["pace"], last_seen)
    _put(evidence["rate"], **{name: silence[name] for name in silence.dtype.names or ()})
    _put(evidence["rate"], presence=firing[:, _SILENT] > 0)
    _put(evidence["callers"], calls=old["activity"]["calls"])
    _put(
        evidence["callers"]["latest"],
        time=last_seen,
        number=silence["number"],
        user=alerts["main"]["user"],
    )
    _put(
        evidence["callers"]["other"],
        old["consensus"]["round"] > 1.2,
        time=last_seen,
        number=1,
        user=-1,
    )
    _put(evidence["refusals"], accepted=silence["number"])
    _put(evidence["refusals"]["usual"], calls=habit["calls"])
    _put(
        evidence,
        firing[:, _FAILING] == _REFUSALS,
        refused=alerts["refusal"]["calls"],
        refused_at=last_seen,
        relented=last_seen,
    )

    failed, bad, rare = evidence["failed"], evidence["bad"], old["rare_alerts"]
    _put(failed["baseline"]["usual"], calls=habit["calls"], hits=habit["failures"])
    _put(bad["baseline"]["usual"], calls=habit["calls"], hits=habit["hits"])
    _incident(failed, alerts["drop"], firing[:, _DROP] == _FAILURES)
    _incident(failed, rare["failing"], firing[:, _FAILING] == _FAILURES)
    _incident(bad, alerts["drop"], firing[:, _DROP] == _SLOWNESS)
    _put(evidence["floor"], firing[:, _DROP] == _FLOOR, below=True, since=rare["floor"]["since"])

    latency, watch = alerts["latency"], alerts["latency"]["watch"]
    shift = (latency["sum"] - latency["usual_sum"]) / np.maximum(watch["seen"], 1)
    _put(
        evidence["latency"],
        samples=latency["samples"],
        usual=latency["level"],
        deviation=latency["spread"],
    )
    _put(
        evidence["latency"]["high"],
        shift=shift,
        bounded_shift=shift,
        samples=np.minimum(watch["seen"], 30),
    )
    _put(
        evidence["latency"]["high"]["detector"]["baseline"]["usual"],
        calls=watch["habit"]["calls"],
        hits=watch["habit"]["hits"],
    )
    _incident(evidence["latency"]["high"]["detector"], watch, firing[:, _LATENCY] > 0)

    whole, trust, ranking = old["trust"]["whole"], new["shared"]["trust"], old["ranking"]
    weight, windows = (
        np.maximum(whole["weight"], 1e-30)[:, None],
        np.arange(trust["calls"].shape[1]),
    )
    trust["calls"] = np.minimum(
        whole["weight"][:, None], 2.0 ** (windows + 2) * (whole["squares"][:, None] / weight)
    )
    trust["bad"] = trust["calls"] * (1 - whole["good"][:, None] / weight)
    fails = old["classifier"]["now"]["failed_lately"] / np.maximum(1 - alerts["trust"], 0.01)
    _put(trust, squares=whole["squares"], failed=fails.clip(0, 1))
    _put(
        new["shared"]["standing"],
        successes=ranking["successes"],
        log_time=ranking["log_time"],
        pace=ranking["log_time"],
        held_pace=ranking["counted_log_time"],
        unreliability=np.sqrt(1 - alerts["low"].clip(0, 1)),
    )


def _users(old: np.ndarray, new: np.ndarray, texts: dict[str, list]) -> None:
    alerts, evidence, watch = old["alerts"], new["evidence"], old["alerts"]["watch"]
    last_seen = old["activity"]["last_seen"]
    _put(new["reputation"], indifference=old["reputation"]["deafness"])
    _put(new["totals"], judged=old["activity"]["calls"], good=old["activity"]["good"])
    _rate(evidence["rate"], alerts["pace"], last_seen)
    # Its place in the stream was not kept, so it can be missed only after its next call.
    _put(evidence["rate"], old["key"] != 0, born=last_seen, number=np.iinfo("i8").max // 2)
    _put(evidence, peak=alerts["peak"], scale=1)
    _put(evidence, alerts["firing"].any(axis=1), review_at=last_seen)
    _put(
        evidence["detector"]["baseline"]["usual"],
        calls=watch["habit"]["calls"],
        hits=watch["habit"]["hits"],
    )
    degraded, breadth = alerts["firing"][:, _DEGRADED] > 0, evidence["breadth"]
    _incident(evidence["detector"], watch, degraded)
    _put(
        breadth,
        degraded,
        first=watch["first"],
        services=watch["witnesses"],
        bad_services=watch["ailing"],
        widest=watch["ailing"],
        at_fault=True,
        controlled_at=last_seen,
        proof=8,
    )
    _put(breadth["controls"], degraded, calls=watch["witnesses"])
    _put(
        evidence["discredit"],
        alerts["firing"][:, _REPUTATION] > 0,
        below=True,
        since=alerts["spell"]["since"],
    )
    _put(evidence, reputation=alerts["peak"] / 2)


def _pairs(old: np.ndarray, new: np.ndarray, texts: dict[str, list]) -> None:
    alerts, path, run = old["alerts"], new["evidence"]["path"], new["evidence"]["refusals"]
    _put(
        path,
        number=alerts["number"],
        bad_number=alerts["number"] * (alerts["bad"] > 0),
        last_two=alerts["bad"],
        counted=alerts["charged"],
    )
    _put(path, alerts["degraded"], score=14, alone=True)
    _put(path["tally"], alerts["degraded"], calls=10, hits=5 - 5 * old["classifier"]["good"])
    _put(
        new["evidence"]["latency"],
        samples=alerts["samples"],
        offset=alerts["latency"],
        slow_number=alerts["number"] * alerts["slow"],
    )
    _put(run["usual"], calls=alerts["answers"], hits=alerts["refusals"])
    last_seen = old["activity"]["last_seen"]
    _put(
        run,
        alerts["run"] > 0,
        length=alerts["run"],
        unusual=alerts["refused"],
        onset=last_seen,
        last=last_seen,
        status=401,
    )


def _stream(old: np.ndarray, new: np.ndarray, texts: dict[str, list]) -> None:
    alerts = old["alerts"]
    _put(
        new["evidence"],
        time=old["clock"]["now"],
        **{name: alerts[name] for name in alerts.dtype.names or ()},
    )


def _groups(old: np.ndarray, new: np.ndarray, texts: dict[str, list]) -> None:
    _put(new["evidence"], old["key"] != 0, newest=1.0)
    warm_up = old["warm_up"]
    misses = np.count_nonzero(warm_up["times"] > 1, axis=1)
    _put(new["operations"], first_successes=warm_up["calls"], first_misses=misses)


def _alerts(old: np.ndarray, new: np.ndarray, texts: dict[str, list]) -> None:
    alerts = old["alert"]
    kinds, tables, measures, critical = np.array(_KINDS, object)[alerts["kind"]].T
    texts["kind"], texts["table"] = list(kinds), list(tables)
    texts["cause"] = [_CAUSES[cause] for cause in alerts["cause"]]
    texts["measure"] = list(np.where(alerts["cause"] == _FLOOR, "trust", measures))
    texts["affected"] = texts["user"]
    _put(
        new["alert"],
        confirmed=alerts["started"],
        paged=alerts["started"] * critical.astype(bool),
        trouble_ended=alerts["ended"],
    )


MIGRATIONS: dict[str, Migration] = {
    "services": _services,
    "users": _users,
    "pairs": _pairs,
    "groups": _groups,
    "stream": _stream,
    "alerts": _alerts,
}
