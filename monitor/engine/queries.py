"""The engine's scores as Arrow tables. A query changes nothing and allocates no state."""

from typing import Any

import numpy as np
import pyarrow as pa

from monitor.engine.activity import Activity
from monitor.engine.call import CALL
from monitor.engine.classifier import Classifier
from monitor.engine.engine import Engine
from monitor.engine.factorization import Factorization
from monitor.engine.history import History
from monitor.engine.keys import join_keys, key_of, keys_of
from monitor.engine.ranking import GRADE_WIDTH, Ranking, rank_within
from monitor.engine.reputation import Reputation
from monitor.engine.trust import Trust

QUANTILES = {"p50": 0.5, "p90": 0.9, "p99": 0.99}
_PREDICTED_AT_ONCE = 16_384


def services(engine: Engine, user: str | None, group: str | None) -> pa.Table:
    """Every service by group and rank: everyone's rank or, given a user, that user's."""
    state = engine.state
    table, rows = state.services, state.services.used() if group is None else members(engine, group)
    groups = table["group"][rows]
    trust, low, high = engine[Trust].of(rows)
    columns = {
        "service": _text(table.texts["name"][rows]),
        "group": _text(state.groups.texts["name"][groups]),
        "trust": trust,
        "low": low,
        "high": high,
        "rank": engine[Ranking].of(rows, low),
        **_fields(table["activity"], rows),
        "response_time": engine[Ranking].response_times(rows),
        "retired": table["alerts"]["retired"][rows],
    }
    columns |= zip(QUANTILES, engine[Activity].quantiles(rows, (*QUANTILES.values(),)), strict=True)
    objective = _fields(table["objective"], rows)
    columns["objective"] = objective["response_time"]
    columns["objective_learned"] = objective["learned"]
    columns["throughput_objective"] = np.where(
        objective["throughput"], objective["throughput"], np.nan
    )
    columns["history"], columns["history_times"] = engine[History].of(rows)
    if user is not None:
        user_keys = key_of(user).repeat(len(rows))
        own = forecasts(engine, user_keys, table["key"][rows])
        pairs = state.pairs.find(join_keys(user_keys, table["key"][rows]))
        columns["refused"] = state.pairs["alerts"]["refused"][pairs]
        columns |= {f"personal_{name}": values for name, values in own.items()}
        grades = np.floor((1 - own["trust"]) / GRADE_WIDTH)
        columns["rank"] = rank_within(groups, grades, own["response_time"], columns["rank"])
    return _table(columns).sort_by([("group", "ascending"), ("rank", "ascending")])


def members(engine: Engine, group: str) -> np.ndarray:
    """The rows of a group's services."""
    state = engine.state
    rows, wanted = state.services.used(), state.groups.find(key_of(group))[0]
    return rows[state.services["group"][rows] == wanted]


def users(engine: Engine) -> pa.Table:
    """Every user, by name."""
    table = engine.state.users
    rows = table.used()
    activity = _fields(table["activity"], rows)
    place = _fields(table["place"], rows)
    for name in ("latitude", "longitude"):
        activity[name] = np.where(place["calls"], place[name], np.nan)
    names = _text(table.texts["name"][rows])
    return _table({"user": names, "reputation": engine[Reputation].of(rows), **activity}).sort_by(
        "user"
    )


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
    user_rows, service_rows = pairs["user"][rows].astype(int), pairs["service"][rows].astype(int)
    columns = {
        "user": _text(state.users.texts["name"][user_rows]),
        "service": _text(state.services.texts["name"][service_rows]),
        **forecasts(engine, state.users["key"][user_rows], state.services["key"][service_rows]),
        "shared_trust": engine[Trust].of(service_rows)[0],
        "reputation": engine[Reputation].of(user_rows),
        "dissenting": apart[rows],
        "degraded": pairs["alerts"]["degraded"][rows],
        "refused": pairs["alerts"]["refused"][rows],
        **_fields(pairs["activity"], rows),
    }
    return _table(columns).sort_by("trust")


def predict(engine: Engine, users: pa.Array, services: pa.Array) -> pa.Table:
    """The forecast for each user's next call to the service beside it."""
    return _table(forecasts(engine, keys_of(users), keys_of(services)))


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
        calls["log_objective"] = state.services["objective"]["log_response_time"][calls["service"]]
        engine[Factorization].predict(calls)
        engine[Classifier].predict(calls)
        trust[part] = calls["expected_good"]
        log_time[part] = calls["expected_log_response_time"]
        log_throughput[part] = calls["expected_log_throughput"]
    return {"trust": trust, "response_time": np.exp(log_time), "throughput": np.exp(log_throughput)}


def _fields(records: np.ndarray, rows: np.ndarray) -> dict[str, np.ndarray]:
    return {name: records[name][rows] for name in records.dtype.names or ()}


def _text(values: np.ndarray) -> pa.Array:
    return pa.array(values, pa.string())


def _table(columns: dict[str, Any]) -> pa.Table:
    """NaN becomes null."""
    return pa.table({name: pa.array(values, from_pandas=True) for name, values in columns.items()})
