"""The valid call: the one form in which input reaches the engine."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

DEFAULT_USER = "default"
UNGROUPED = "ungrouped"
NO_UPSTREAM = " (no upstream)"
"""After a group's name, this stands in for the service of a call that reached none."""
MAX_NAME_BYTES = 512
MAX_CONTEXT_KEYS = 32
CONTEXT_PREFIX = "context."
"""A column or a key named `context.KEY` holds one key of the context."""
MAX_ROWS = 1_000_000
"""The most calls in one request or record."""
MAX_OBJECTS = 4 * MAX_ROWS
"""The most objects that one may parse into. They are counted first, as each takes memory."""

CALL = pa.schema(
    [
        pa.field("service", pa.string(), nullable=False),
        pa.field("user", pa.string(), nullable=False),
        pa.field("time", pa.float64(), nullable=False),
        pa.field("response_time", pa.float64()),  # a success lacks it only if `untimed`
        pa.field("ok", pa.bool_()),  # null: the caller's own error, or it was cancelled
        pa.field("status", pa.int16()),
        pa.field("throughput", pa.float64()),
        pa.field("group", pa.string()),
        pa.field("latitude", pa.float64()),
        pa.field("longitude", pa.float64()),
        pa.field("context", pa.map_(pa.string(), pa.string())),  # numbers in decimal notation
        pa.field("weight", pa.float64()),
        pa.field("id", pa.string()),
        pa.field("operation", pa.string()),
        pa.field("output_tokens", pa.float64()),
        pa.field("first_token", pa.float64()),
        pa.field("retry_after", pa.float64()),  # only on a call that failed
        # Each of these is true or null.
        pa.field("cancelled", pa.bool_()),  # the caller gave up after `response_time`
        pa.field("caller_error", pa.bool_()),  # its own mistake, whatever the status
        pa.field("untimed", pa.bool_()),  # a connection or a stream, whose duration says nothing
        pa.field("no_upstream", pa.bool_()),  # its group had no service to send it to
    ]
)
"""The columns of valid calls.

The first five are always there, and the rest only when the input has them. Text may be
dictionary-encoded, in `context` too. Valid calls are also valid input, and validating them again
changes nothing.
"""

TIMING = pa.schema([pa.field("arrival", pa.float64()), pa.field("ahead", pa.float64())])
"""Columns that no input can set, by which the engine tells a wrong clock from a backlog.

`arrival` is when a live call came, by the wall clock. `ahead` is the seconds that validation took
off a time in the future, and is there only if it did.
"""

REASONS = (
    "malformed",
    "missing_service",
    "missing_response_time",
    "name_too_long",
    *(f"bad_{name}" for name in [*CALL.names, "bytes", "error"]),
)
"""Every reason for which validation rejects a row."""


def concat_calls(batches: Sequence[pa.RecordBatch]) -> pa.RecordBatch:
    """Join batches of valid calls, whichever columns each has and however it encodes its text."""
    filled = [batch for batch in batches if len(batch)] or batches[:1]
    if len(filled) == 1:
        return filled[0]
    present = set(CALL.names[:5]).union(*(batch.schema.names for batch in filled))
    schema = pa.schema([column for column in (*CALL, *TIMING) if column.name in present])
    if not filled:
        return pa.RecordBatch.from_pylist([], schema)
    return pa.concat_batches([conform(batch, schema) for batch in filled])


def conform(calls: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """Give valid calls the columns of a schema, with plain text, and nulls for those they lack."""
    given = dict(zip(calls.schema.names, calls.columns, strict=True))
    columns = [given[c.name] if c.name in given else pa.nulls(len(calls), c.type) for c in schema]
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def stamp_arrival(calls: pa.RecordBatch, arrival: float | np.ndarray) -> pa.RecordBatch:
    """Add when live calls arrived: one time for all, or one for each."""
    return calls.append_column("arrival", pa.array(np.full(len(calls), arrival, float)))


def without_timing(calls: pa.RecordBatch) -> pa.RecordBatch:
    """Drop the `TIMING` columns."""
    return calls.drop_columns([name for name in TIMING.names if name in calls.schema.names])


def as_reported(calls: pa.RecordBatch) -> pa.RecordBatch:
    """Give calls back their future times, so that the next to validate them sees a wrong clock."""
    if "ahead" in calls.schema.names:
        time = pc.add(calls["time"], calls["ahead"].fill_null(0))
        calls = calls.set_column(calls.schema.get_field_index("time"), "time", time)
    return without_timing(calls)


def fill_ids(calls: pa.RecordBatch, ids: pa.Array) -> pa.RecordBatch:
    """Give each call that has no id the one in its row, so that sending it twice is harmless."""
    if "id" in calls.schema.names:
        ids, calls = pc.coalesce(calls["id"].cast(pa.string()), ids), calls.drop_columns("id")
    return calls.append_column("id", ids)


@dataclass(slots=True, unsafe_hash=True)  # a frozen one takes three times as long to make
class Rejection:
    """Why one row of input was refused."""

    row: int
    """Its position in the input that was handed over, from 0."""
    reason: str
    """One of a few fixed words, fit for a metric's label: `missing_service`."""
    message: str
    """What is wrong, for a person."""
    place: str = ""
    """Where a person finds it, if the reader knows: `calls.csv line 12`."""


@dataclass(frozen=True, slots=True)
class Batch:
    """The valid calls of some input, in their order, and its refused rows."""

    calls: pa.RecordBatch
    rejections: list[Rejection] = field(default_factory=list)
    warnings: tuple[str, ...] = ()
    """Doubts about calls that were accepted, to pass on to their sender."""
    skipped: Counter[str] = field(default_factory=Counter)
    """How many rows were sound but no calls, by reason. They have no position among the rest."""


@dataclass(slots=True)  # not frozen, for the same reason
class Receipt:
    """What became of a batch."""

    accepted: int
    duplicates: int
    rejections: list[Rejection]
    repeats: Sequence[int] = field(default=(), repr=False, compare=False)
    """Where the duplicates were among the valid calls, in order."""
    late: int | None = field(default=None, repr=False, compare=False)
    """How many of the accepted calls were late, if that is known."""

    @property
    def rejected(self) -> int:
        return len(self.rejections)
