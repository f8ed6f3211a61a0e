"""The engine's scores as Arrow tables. A query changes nothing and allocates no state."""

import numpy as np
import pyarrow as pa

from monitor.engine import tracking
from monitor.engine.call import CALL
from monitor.engine.core.keys import join_keys, key_of, keys_of
from monitor.engine.engine import Engine
from monitor.engine.evidence import breakdown, peers
from monitor.engine.evidence.reputation import Reputation
from monitor.engine.model import Columns, columns_of
from monitor.engine.scores import verdict
from monitor.engine.scores.choice import Candidates
from monitor.engine.scores.classifier import Classifier
from monitor.engine.scores.demand import Demand
from monitor.engine.scores.factorization import Factorization
from monitor.engine.scores.pauses import Pauses

_PREDICTED_AT_ONCE = 16_384
_STATES = pa.array(verdict.STATES)


def services(engine: Engine, user: str | None, group: str | None) -> pa.Table:
    """Every service by group and rank: everyone's rank or, given a user, that user's."""
    state = engine.state
    rows = rows_of(engine, group)
    verdicts = shared = verdict.for_everyone(state, rows)
    personal = {}
    if user is not None:
        verdicts, own = _verdicts_for(engine, user, rows, shared)
        personal = {"refused": verdicts["state"] == verdict.REFUSING}
        personal |= {f"personal_{name}": values for name, values in own.items()}
    standing = columns_of(state.services["shared"]["standing"], rows)
    columns = {
        **names_of(engine, rows),
        "state": _STATES.take(verdicts["state"]),
        **{name: shared[name] for name in ("trust", "low", "high")},
        "rank": verdict.ranks(state, rows, verdicts),
        "cost": verdicts["cost"],
        "response_time": np.exp(
            np.where(standing["successes"], standing["log_time"], np.nan), dtype=float
        ),
        "retired": shared["state"] == verdict.RETIRED,
    }
    for model in engine.models.values():
        columns |= model.service_columns(rows)
    return table_of(columns | personal).sort_by([("group", "ascending"), ("rank", "ascending")])


def operations(engine: Engine, service: str | None, group: str | None) -> pa.Table:
    """Each service's calls by operation, the busiest first."""
    state, rows = engine.state, rows_of(engine, group, service)
    columns = breakdown.by_operation(state, rows)
    rows = columns.pop("service")
    order = [("group", "ascending"), ("service", "ascending"), ("calls", "descending")]
    return table_of(names_of(engine, rows) | columns).sort_by(order)


def candidates(engine: Engine, user: str, group: str) -> Candidates:
    """A group's services as a user finds them, in the order of that user's ranks."""
    state, rows = engine.state, _members(engine, group)
    verdicts, own = _verdicts_for(engine, user, rows, verdict.for_everyone(state, rows))
    order = np.argsort(verdict.ranks(state, rows, verdicts))
    pairs = peers.pairs_of(state, key_of(user)[0], rows[order])
    return Candidates(
        engine[Demand].settings.routing,
        state.services.texts["name"][rows[order]],
        verdicts[order],
        own["response_time"][order],
        state.pairs["evidence"]["refusals"]["unusual"][pairs],
        engine[Demand].rates(rows[order]),
        engine[Pauses].left("pairs", pairs),
        engine[Pauses].left("services", rows[order]),
    )


def users(engine: Engine) -> pa.Table:
    """Every user, by name."""
    rows = engine.state.users.used()
    columns = {"user": engine.state.users.texts["name"][rows]}
    for model in engine.models.values():
        columns |= model.user_columns(rows)
    return table_of(columns).sort_by("user")


def callers(engine: Engine, service: str | None, user: str | None, dissenting: bool) -> pa.Table:
    """The users and services that have met, with each user's own view, the lowest trust first."""
    state = engine.state
    pairs = state.pairs
    apart = engine[Reputation].dissenting()
    met = apart.copy() if dissenting else pairs["key"] != 0
    for field, table, name in (("service", state.services, service), ("user", state.users, user)):
        if name is not None:
            met &= pairs[field] == table.find(key_of(name))[0]
    rows = np.flatnonzero(met)
    rows = rows[~state.services["evidence"]["stand_in"][pairs["service"][rows]]]
    user_rows, service_rows = pairs["user"][rows].astype(int), pairs["service"][rows].astype(int)
    distinct, positions = np.unique(service_rows, return_inverse=True)
    shared = verdict.for_everyone(state, distinct)
    columns = {
        "user": state.users.texts["name"][user_rows],
        "service": state.services.texts["name"][service_rows],
        **forecasts(engine, state.users["key"][user_rows], state.services["key"][service_rows]),
        "shared_trust": shared["trust"][positions],
        **engine[Reputation].user_columns(user_rows),
        "dissenting": apart[rows],
        "degraded": peers.degraded(state, rows),
        "refused": peers.refused(state, rows) | (shared["state"] == verdict.REFUSING)[positions],
        **columns_of(pairs["activity"], rows),
    }
    return table_of(columns).sort_by("trust")


def sizes(engine: Engine) -> dict[str, int]:
    """How many users, services and pairs there are. A group's stand-in is no service."""
    services, pairs = engine.state.services, engine.state.pairs
    stand_ins = services["evidence"]["stand_in"][: services.size]
    theirs = stand_ins[pairs["service"][pairs.used()]].sum() if stand_ins.any() else 0
    return {
        "users": len(engine.state.users),
        "services": len(services) - int(stand_ins.sum()),
        "pairs": len(pairs) - int(theirs),
    }


def predict(engine: Engine, users: pa.Array, services: pa.Array) -> pa.Table:
    """The forecast for each user's next call to the service beside it."""
    return table_of(forecasts(engine, keys_of(users), keys_of(services)))


def forecasts(engine: Engine, users: np.ndarray, services: np.ndarray) -> dict[str, np.ndarray]:
    """The columns of `predict`, for users and services given by their keys."""
    state = engine.state
    trust, log_time, log_throughput = np.empty((3, len(users)))
    for start in range(0, len(users), _PREDICTED_AT_ONCE):
        part = slice(start, start + _PREDICTED_AT_ONCE)
        calls = np.zeros(len(users[part]), CALL)
        calls["neighbour"] = -1
        calls["user"] = state.users.find(users[part])
        calls["service"] = state.services.find(services[part])
        calls["pair"] = state.pairs.find(join_keys(users[part], services[part]))
        calls["log_objective"] = state.services["operations"]["log_loosest"][calls["service"]]
        tracking.predict(state, calls)
        engine[Factorization].predict(calls)
        engine[Classifier].predict(calls)
        trust[part] = calls["expected_good"]
        log_time[part] = calls["expected_log_response_time"]
        log_throughput[part] = calls["expected_log_throughput"]
    return {"trust": trust, "response_time": np.exp(log_time), "throughput": np.exp(log_throughput)}


def rows_of(engine: Engine, group: str | None, service: str | None = None) -> np.ndarray:
    """The rows of all services, or of those that have this group or name."""
    services = engine.state.services
    if group is None:
        rows = peers.without_stand_ins(engine.state, services.used())
    else:
        rows = _members(engine, group)
    return rows if service is None else rows[services["key"][rows] == key_of(service)[0]]


def names_of(engine: Engine, rows: np.ndarray) -> Columns:
    services, groups = engine.state.services, engine.state.groups
    return {
        "service": services.texts["name"][rows],
        "group": groups.texts["name"][services["group"][rows]],
    }


def _members(engine: Engine, group: str) -> np.ndarray:
    return peers.members(engine.state, engine.state.groups.find(key_of(group))[0])


def _verdicts_for(
    engine: Engine, user: str, rows: np.ndarray, shared: np.ndarray
) -> tuple[np.ndarray, Columns]:
    state, key = engine.state, key_of(user)
    own = forecasts(engine, key.repeat(len(rows)), state.services["key"][rows])
    if state.users.find(key)[0] < 0:  # nothing sets a stranger apart
        return shared, own
    return verdict.for_user(state, rows, shared, key[0], own), own


def table_of(columns: Columns) -> pa.Table:
    """NaN becomes null."""
    return pa.table({name: _column(values) for name, values in columns.items()})


def _column(values: np.ndarray | pa.Array) -> pa.Array:
    is_text = isinstance(values, np.ndarray) and values.dtype == object
    return pa.array(values, pa.string() if is_text else None, from_pandas=True)
