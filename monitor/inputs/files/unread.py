"""Keep a file whose failures are in a column that is not read from passing as all successes."""

import re
from collections.abc import Mapping
from shlex import quote

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from monitor.inputs.calls import Batch
from monitor.inputs.columns import Column, value_at
from monitor.inputs.files.needs import Need
from monitor.inputs.names import bare
from monitor.inputs.statuses import FAILURE_WORDS, errors, statuses, verdicts

_ERROR = re.compile(r"error|^err|err$|fail(?!over)|exception|^fault|timedout|^(is)?down$")
_NO_ERROR = re.compile(r"(rate|ratio|budget|percent|pct|threshold|total|std.*|margin)$|^std|^max")
_VERDICT = re.compile(r"^(is|was|probe)?(ok|up|success|successful|passed|healthy|available|alive)$")
_STATUS = re.compile(r"status|result|outcome|^state$|(response|resp|http|return)code|^(code|rc)$")
_TELLING = FAILURE_WORDS - {"critical"}  # under any other header, that is a priority
_FAILURES = pa.array(
    [spell(word) for word in sorted(_TELLING) for spell in (str.lower, str.upper, str.title)]
)


class UnreadColumns:
    """Looks for failures in the unread columns, until the read ones have shown one."""

    def __init__(self) -> None:
        self.need: Need | None = None
        self._has_failures = False

    @property
    def is_looking(self) -> bool:
        return not (self._has_failures or self.need)

    def note(self, batch: Batch, unread: Mapping[str, Column]) -> None:
        """Take some rows' calls, and their other columns by header."""
        if not self._has_failures and batch.calls["ok"].false_count:
            self._has_failures, self.need = True, None
        for header, column in unread.items():
            if self.is_looking and (found := _failure(bare(header), column)):
                field, row = found
                self.need = Need(
                    f"no call failed, but the unread column {header[:60]!r} holds "
                    f"{str(value_at(column, row))[:40]!r}: pass --column "
                    f"{quote(f'{field}={header}')} if that is a failure, or --column "
                    f"{quote(f'ignore={header}')} if it is not",
                    {"columns": {field: header}},
                )


def can_tell(column: pa.Field) -> bool:
    """Tell whether a typed column is worth reading to look for failures."""
    name = bare(column.name)
    return _is_text(column.type) or any(each.search(name) for each in (_ERROR, _VERDICT, _STATUS))


def _is_text(kind: pa.DataType) -> bool:
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    return bool(pa.types.is_string(kind) or pa.types.is_large_string(kind))


def _failure(name: str, column: Column) -> tuple[str, int] | None:
    """Find a row that seems to have failed, and the field as which its column would say so."""
    is_error = _ERROR.search(name) and not _NO_ERROR.search(name)
    if _VERDICT.search(name):
        field, failed = "ok", verdicts(column) == 0
    elif is_error or _STATUS.search(name):
        codes, said_good, said_bad = statuses(column)
        field, failed = "status", (codes >= 500) & (codes < 600) | (codes == 429) | said_bad
        if is_error and not ((codes >= 100) | np.isnan(codes) & ~said_good & ~said_bad).all():
            field, failed = "error", errors(column) > 0
    else:
        field, failed = "status", _holds_failure_words(column)
    return (field, int(failed.argmax())) if failed.any() else None


def _holds_failure_words(column: Column) -> np.ndarray:
    if isinstance(column, list):
        return np.array([type(v) is str and v.lower() in _TELLING for v in column], bool)
    if not _is_text(column.type):
        return np.zeros(0, bool)
    return np.asarray(pc.is_in(column.cast(pa.string()), _FAILURES))
