"""What `choose` and a proxy's weights are decided from, for many questions at once."""

from collections.abc import Sequence

import numpy as np

from monitor.engine.core.keys import keys_of
from monitor.engine.core.state import State
from monitor.engine.engine import Engine
from monitor.engine.evidence import peers
from monitor.engine.queries import verdicts_for
from monitor.engine.scores import verdict
from monitor.engine.scores.choice import Candidates, Question
from monitor.engine.scores.demand import Demand
from monitor.engine.scores.pauses import Pauses
from monitor.errors import InputError
from monitor.inputs.calls import UNGROUPED
from monitor.inputs.columns import texts

MOST_AT_ONCE = 2048
"""Candidates that take about two milliseconds, by when little of the fixed cost is left."""


def check_group(group: str) -> None:
    if group == UNGROUPED:
        raise InputError("ungrouped services are not alternatives: give their calls a `group`")


def candidates(engine: Engine, questions: Sequence[Question]) -> Candidates:
    """Those of the first question, and of as many more as have few enough together."""
    for group, _ in questions:
        check_group(group)
    state = engine.state
    keys = keys_of(texts([name for question in questions for name in question])[0])
    answered, question, rows = _members(state, state.groups.find(keys[::2].copy()))
    users = keys[1::2][question]
    verdicts, own = verdicts_for(engine, users, rows, verdict.for_everyone(state, rows))
    pairs = peers.pairs_of(state, users, rows)
    own_pauses = engine[Pauses].left("pairs", pairs)
    # One user's word keeps no other from a service that the verdict finds healthy.
    shared_pauses = engine[Pauses].left("services", rows) * (verdicts["state"] != verdict.HEALTHY)
    return Candidates(
        engine[Demand].settings.routing,
        answered,
        question,
        state.services.texts["name"][rows],
        verdicts,
        np.where(np.isnan(verdicts["log_time"]), np.nan, own["response_time"]),
        state.pairs["evidence"]["refusals"]["unusual"][pairs],
        engine[Demand].rates(rows),
        own_pauses,
        np.maximum(own_pauses, shared_pauses),
    )


def _members(state: State, groups: np.ndarray) -> tuple[int, np.ndarray, np.ndarray]:
    """How many groups fit, and their services: each one's group's number, and its row.

    A group's services come by their keys, which break ties of rank.
    """
    services, is_asked = state.services, np.zeros(len(state.groups.rows), bool)
    is_asked[groups] = True
    owners = services.searchable("evidence", "group")[: services.size]
    rows = peers.without_stand_ins(state, np.flatnonzero(is_asked.take(owners)))
    rows = rows[np.lexsort((services["key"][rows], owners[rows]))]
    starts, ends = owners[rows].searchsorted([groups, groups + 1])
    totals = np.cumsum(ends - starts)
    count = max(int(totals.searchsorted(MOST_AT_ONCE, "right")), 1)
    numbers = np.arange(count).repeat((ends - starts)[:count])
    return count, numbers, rows[np.arange(len(numbers)) + (ends - totals)[numbers]]
