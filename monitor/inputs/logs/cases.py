"""Fill the fields of calls from those of lines, by a format's cases."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.inputs.logs.fields import Fields
from monitor.inputs.matching import NULL, fill, valid
from monitor.inputs.units import quantity
from monitor.settings.log_formats import Case, LogFormat


@dataclass
class Reading:
    """What a format makes of some rows."""

    kept: np.ndarray
    """Marks the rows that are calls."""
    columns: dict[str, pa.Array] = field(default_factory=dict)
    """Text for each field of a call that any row has."""
    skipped: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)


def apply_cases(format: LogFormat, fields: Fields) -> Reading:
    """Go through the cases in order, and then the format's own `call`."""
    reading = Reading(np.ones(fields.count, bool))
    everything = np.ones(fields.count, bool)
    may_skip, unset = everything, dict[str, np.ndarray]()
    for case in (*format.cases, Case.model_construct(match={}, call=format.call)):
        matched, captured = _match(case, fields, reading.kept)
        if not matched.any():
            continue
        if case.skip and (skipped := matched & may_skip).any():
            reading.skipped[case.skip] += int(skipped.sum())
            reading.kept = reading.kept & ~skipped
        if case.skip is False:
            may_skip = may_skip & ~matched
        if case.warning:
            reading.warnings.append(case.warning)
        read = partial(_known, captured, fields)
        for name, templates in case.call.items():
            open_ = unset.get(quantity(name), everything)
            for template in templates:
                wanted = open_ & matched
                value = fill(template, read, fields.count) if wanted.any() else None
                if value and (filled := wanted & valid(value)).any():
                    before = reading.columns.get(name, NULL)
                    reading.columns[name] = (
                        value if filled.all() else pc.if_else(pa.array(filled), value, before)
                    )
                    open_ = open_ & ~filled
            unset[quantity(name)] = open_ if templates else open_ & ~matched
    return reading


def _match(case: Case, fields: Fields, rows: np.ndarray) -> tuple[np.ndarray, dict[str, pa.Array]]:
    captured: dict[str, pa.Array] = {}
    for name, pattern in case.match.items():
        rows, groups = fields.match(name, pattern, rows)
        captured |= groups
        if not rows.any():
            break
    return rows, captured


def _known(captured: Mapping[str, pa.Array], fields: Fields, name: str) -> pa.Array | None:
    return captured[name] if name in captured else fields.values(name)
