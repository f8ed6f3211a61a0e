"""Each service's configured target, and its error budget: the calls that the target lets miss."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.engine.core.state import State
from monitor.engine.history.slots import share
from monitor.engine.model import Columns
from monitor.settings.objectives import ObjectivesSettings

WINDOW_DAYS = 30
"""The live budget is of today and the days before it, in UTC."""


def budgets(
    state: State, settings: ObjectivesSettings, rows: np.ndarray, figures: Columns
) -> Columns:
    """The targets of some services, and how their figures stand against them. NaN without one."""
    target = _configured(state, settings, rows, "target").astype(float)
    of_good = _configured(state, settings, rows, "target_of") == "good_share"
    missed = np.where(of_good, figures["judged"] - figures["good"], figures["failures"])
    # 1 - 0.999 is not quite 0.001, and one failure in a thousand must meet that target.
    budget = np.round(np.round(1 - target, 12) * figures["judged"], 9)
    measures = np.array(["availability", "good_share"], object)[1 * of_good]
    return {
        "target": target,
        "target_of": np.where(np.isnan(target), None, measures),
        "budget": budget,
        "budget_spent": np.where(np.isnan(target), np.nan, missed),
        "budget_left": 1 - share(missed, budget),
    }


def _configured(
    state: State, settings: ObjectivesSettings, rows: np.ndarray, field: str
) -> np.ndarray:
    """A field of each service's own objective, or else of its group's, or else of the default."""
    values = np.full(len(rows), getattr(settings, field), object)
    for table, numbers, objectives in (
        (state.groups, state.services["group"][rows], settings.groups),
        (state.services, rows, settings.services),
    ):
        named = {name: getattr(each, field) for name, each in objectives.items()}
        if named := {name: value for name, value in named.items() if value is not None}:
            names = pa.array(table.texts["name"][numbers], pa.string())
            found = pc.index_in(names, pa.array(named)).fill_null(-1).to_numpy()
            values = np.where(found < 0, values, np.array(list(named.values()), object)[found])
    return values
