"""The engine's scores as Arrow tables. A query changes nothing and allocates no state."""

from collections.abc import Container
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.engine.core.keys import key_of, keys_of
from monitor.engine.engine import Engine
from monitor.engine.evidence import breakdown, peers
from monitor.engine.evidence.reputation import Reputation
from monitor.engine.forecasts import COLUMNS
from monitor.engine.model import Columns, Model, columns_of
from monitor.engine.scores import verdict
from monitor.inputs.columns import Names

_FLOAT, _FORECAST_NAMES = pa.float64(), list(COLUMNS)
_STATES = pa.array(verdict.STATES)


def services(engine: Engine, user: str | None, group: str | None) -> pa.Table:
    """Every service by group and rank: everyone's rank or, given a user, that user's."""
    rows, columns, personal = _standings(engine, user, group)
    return table_of(columns | details(engine, rows) | personal)


def standings(engine: Engine, user: str | None, group: str | None) -> pa.Table:
    """The same without the `details`, which take most of the time. `row` is what those need."""
    rows, columns, personal = _standings(engine, user, group)
    return table_of(columns | personal | {"row": rows})


def details(engine: Engine, rows: np.ndarray, without: Container[type[Model]] = ()) -> Columns:
    """What the models show of some services."""
    models = (model for kind, model in engine.models.items() if kind not in without)
    return {name: values for m in models for name, values in m.service_columns(rows).items()}


def _standings(
    engine: Engine, user: str | None, group: str | None
) -> tuple[np.ndarray, Columns, Columns]:
    state = engine.state
    rows = rows_of(engine, group)
    verdicts = shared = verdict.for_everyone(state, rows)
    personal = {}
    if user is not None:
        verdicts, own = verdicts_for(engine, key_of(user).repeat(len(rows)), rows, shared)
        personal = {"refused": verdicts["state"] == verdict.REFUSING}
        personal |= {f"personal_{name}": values for name, values in own.items()}
    ranks = verdict.ranks(state, rows, verdicts)
    groups, owners = np.unique(state.services["group"][rows], return_inverse=True)
    places = pc.rank(pa.array(state.groups.texts["name"][groups], pa.string())).to_numpy()
    order = np.argsort(places.astype(np.int64)[owners] * len(rows) + ranks)
    rows, standing = rows[order], state.services["shared"]["standing"]
    log_times = np.where(standing["successes"][rows], standing["log_time"][rows], np.nan)
    columns = {
        **names_of(engine, rows),
        "state": _STATES.take(verdicts["state"][order]),
        **{name: shared[name][order] for name in ("trust", "low", "high")},
        "rank": ranks[order],
        "cost": verdicts["cost"][order],
        "response_time": np.exp(log_times, dtype=float),
        "retired": shared["state"][order] == verdict.RETIRED,
    }
    return rows, columns, {name: values[order] for name, values in personal.items()}


def operations(engine: Engine, service: str | None, group: str | None) -> pa.Table:
    """Each service's calls by operation, the busiest first."""
    state, rows = engine.state, rows_of(engine, group, service)
    columns = breakdown.by_operation(state, rows)
    rows = columns.pop("service")
    order = [("group", "ascending"), ("service", "ascending"), ("calls", "descending")]
    return table_of(names_of(engine, rows) | columns).sort_by(order)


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
    rows: np.ndarray | slice = slice(pairs.size)
    if service is not None:
        rows = np.sort(pairs.index("service").of(int(state.services.find(key_of(service))[0])))
    met = engine[Reputation].dissenting(rows) if dissenting else pairs["key"][rows] != 0
    if user is not None:
        met &= pairs["user"][rows] == state.users.find(key_of(user))[0]
    rows = np.flatnonzero(met) if isinstance(rows, slice) else rows[met]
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
        "dissenting": engine[Reputation].dissenting(rows),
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


def predict(engine: Engine, users: Names, services: Names) -> pa.Table:
    """The forecast for each user's next call to the service beside it."""
    figures, unknown = engine.forecaster.forecast(keys_of(users), keys_of(services))
    count, data = figures.shape[1], [None, pa.py_buffer(figures)]
    columns = [
        _nulls(count)
        if unknown >> column & 1
        else pa.Array.from_buffers(_FLOAT, count, data, 0, column * count)
        for column in range(len(COLUMNS))
    ]
    return pa.Table.from_arrays(columns, _FORECAST_NAMES)


def forecasts(engine: Engine, users: np.ndarray, services: np.ndarray) -> dict[str, np.ndarray]:
    """The columns of `predict`, for users and services given by their keys."""
    return dict(zip(COLUMNS, engine.forecaster.forecast(users, services)[0], strict=True))


@lru_cache(maxsize=1)
def _nulls(count: int) -> pa.Array:
    return pa.nulls(count, _FLOAT)


def rows_of(engine: Engine, group: str | None, service: str | None = None) -> np.ndarray:
    """The rows of all services, or of those that have this group or name."""
    services = engine.state.services
    if service is not None:
        rows = services.find(key_of(service)).astype(int)
        rows = peers.without_stand_ins(engine.state, rows[rows >= 0])
        return rows if group is None else rows[np.isin(rows, _members(engine, group))]
    if group is None:
        return peers.without_stand_ins(engine.state, services.used())
    return _members(engine, group)


def names_of(engine: Engine, rows: np.ndarray) -> Columns:
    services, groups = engine.state.services, engine.state.groups
    return {
        "service": services.texts["name"][rows],
        "group": groups.texts["name"][services["group"][rows]],
    }


def _members(engine: Engine, group: str) -> np.ndarray:
    return peers.members(engine.state, engine.state.groups.find(key_of(group))[0])


def verdicts_for(
    engine: Engine, users: np.ndarray, rows: np.ndarray, shared: np.ndarray
) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Each service as the user whose key is beside it finds it, and that user's forecasts."""
    state = engine.state
    own = forecasts(engine, users, state.services["key"][rows])
    verdicts = verdict.for_user(state, rows, shared, users, own)
    if (strangers := state.users.find(users) < 0).any():  # nothing sets a stranger apart
        np.putmask(verdicts, strangers, shared)
    return verdicts, own


def table_of(columns: Columns) -> pa.Table:
    """NaN becomes null."""
    return pa.table({name: _column(values) for name, values in columns.items()})


def _column(values: np.ndarray | pa.Array) -> pa.Array:
    is_text = isinstance(values, np.ndarray) and values.dtype == object
    return pa.array(values, pa.string() if is_text else None, from_pandas=True)
