"""Rank services by a published method's score."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.errors import SettingsError
from monitor.methods import METHODS


class MethodScores(NamedTuple):
    """What the slow lane found."""

    services: pa.Table
    """For each service, how many calls it saw, the latest one's time, and scores from 0 to 1."""
    classifiers: pa.Table
    """How well each River classifier labelled the calls before it learned from them."""


def check_method(method: str) -> None:
    """Refuse an unknown method before any work is spent on it."""
    if method not in METHODS:
        raise SettingsError(f"unknown method {method!r}: choose one of {', '.join(METHODS)}")


def rank_by(services: pa.Table, scores: pa.Table, method: str) -> pa.Table:
    """Add the method's `score` to a table of services, and rank each group by it.

    Under `tp` a tie goes to the lower TN%. Other ties keep the order of the headline rank, and a
    service with no score yet comes last.
    """
    check_method(method)
    scores = scores.take(pc.index_in(services["service"], scores["service"]))
    keys = pa.table(
        {
            "group": services["group"].cast(pa.string()),
            "score": scores[method],
            "tie": scores["tn"] if method == "tp" else services["rank"],
            "rank": services["rank"],
        }
    )
    directions = ("ascending", "descending", "ascending", "ascending")
    order = pc.sort_indices(keys, list(zip(keys.column_names, directions, strict=True)))
    groups = keys["group"].take(order)
    rank = np.arange(1, len(groups) + 1) - pc.index_in(groups, groups).to_numpy()
    ranked = services.append_column("score", keys["score"]).take(order)
    field = ranked.schema.field("rank")
    return ranked.set_column(ranked.column_names.index("rank"), field, pa.array(rank, field.type))
