"""Fill the fields of calls from those of lines, by a format's cases."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.inputs.logs.fields import Fields
from monitor.inputs.units import quantity
from monitor.settings.log_formats import Case, LogFormat
from monitor.settings.templates import PLACEHOLDER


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
    for case in (*format.cases, Case.model_construct(call=format.call)):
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
        for name, templates in case.call.items():
            open_ = unset.get(quantity(name), everything)
            for template in templates:
                if (open_ & matched).any() and (value := _fill(template, fields, captured)):
                    filled = open_ & matched & np.asarray(value.is_valid())
                    if filled.any():
                        before = reading.columns.get(name)
                        whole = filled.all()
                        reading.columns[name] = (
                            value if whole else pc.if_else(filled, value, before)
                        )
                        open_ = open_ & ~filled
            unset[quantity(name)] = open_ if templates else open_ & ~matched
    return reading


def _match(case: Case, fields: Fields, rows: np.ndarray) -> tuple[np.ndarray, dict[str, pa.Array]]:
    captured: dict[str, pa.Array] = {}
    for name, pattern in case.match.items():
        matched, groups = fields.match(name, pattern)
        rows, captured = rows & matched, captured | groups
        if not rows.any():
            break
    return rows, captured


def _fill(template: str, fields: Fields, captured: Mapping[str, pa.Array]) -> pa.Array | None:
    """Give null for a row that lacks a field which the template names."""
    parts = []
    for index, part in enumerate(PLACEHOLDER.split(template)):
        if index % 2:
            if (column := captured[part] if part in captured else fields.values(part)) is None:
                return None
            parts.append(column)
        elif part:
            parts.append(pa.repeat(part, fields.count))
    return parts[0] if len(parts) == 1 else pc.binary_join_element_wise(*parts, "")
