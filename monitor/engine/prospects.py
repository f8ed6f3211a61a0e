"""What a router needs to know about each service of a group, for one user."""

import numpy as np

from monitor.engine.engine import Engine
from monitor.engine.keys import join_keys, key_of
from monitor.engine.queries import forecasts, members
from monitor.engine.spells import Spells

PROSPECT = np.dtype(
    [
        ("service", "O"),
        ("usual", "f8"),  # the chance of a good call outside spells of trouble
        ("calls", "f8"),  # the evidence for that, from all users
        ("response_time", "f8"),  # of a good call; NaN if unknown
        ("risk", "f8"),  # the chance that a spell spoils the next call
        ("spell_seconds", "f8"),  # how long it had lasted at the latest call that could tell
        ("idle_seconds", "f8"),  # since that call
        ("refused", "?"),
    ]
)

OWN_CALLS = 10.0
"""Over about this many calls, a user's own record takes over from its personal forecast."""
EVIDENCE_HALF_LIFE = 3600.0


def prospects(engine: Engine, user: str, group: str) -> np.ndarray:
    """A `PROSPECT` for each service of the group that is not retired."""
    state = engine.state
    table, rows = state.services, members(engine, group)
    rows = rows[~table["alerts"]["retired"][rows]]
    user_keys, service_keys = key_of(user).repeat(len(rows)), table["key"][rows]
    pairs = state.pairs.find(join_keys(user_keys, service_keys))
    outlook, forecast = engine[Spells].of(rows, pairs), forecasts(engine, user_keys, service_keys)
    last_call = table["activity"]["last_seen"][rows]
    own_last_call = state.pairs["activity"]["last_seen"][pairs]
    latest = np.where(outlook["own_spell"], own_last_call, last_call)

    own_calls = outlook["own_calls"] * np.exp2((own_last_call - state.now) / EVIDENCE_HALF_LIFE)
    own = -np.expm1(-own_calls / OWN_CALLS)
    log_time = np.log(forecast["response_time"])
    found = np.zeros(len(rows), PROSPECT)
    found["service"] = table.texts["name"][rows]
    found["usual"] = forecast["trust"] + own * (outlook["usual"] - forecast["trust"])
    found["calls"] = outlook["calls"] * np.exp2((last_call - state.now) / EVIDENCE_HALF_LIFE)
    found["response_time"] = np.exp(log_time + own * np.nan_to_num(outlook["log_time"] - log_time))
    found["risk"] = outlook["risk"]
    found["spell_seconds"] = latest - outlook["since"]
    found["idle_seconds"] = state.now - latest
    found["refused"] = state.pairs["alerts"]["refused"][pairs]
    return found
