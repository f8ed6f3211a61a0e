"""Validate and commit the calls of many small requests as one batch.

Only a request that needs no word of its own is joined: one that is unreadable, has a rejection or
may deserve a warning goes alone, and gets just the answer that it would get with no neighbours.
"""

from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, compress, pairwise
from typing import Any

import numpy as np
import pyarrow as pa

from monitor.inputs.calls import Batch, Receipt, stamp_arrival
from monitor.inputs.records import ARROW, JSON, listed_calls
from monitor.inputs.rows import decode_json, decode_json_lines
from monitor.inputs.units import IN_MILLISECONDS, looks_like_milliseconds
from monitor.inputs.validation import validate
from monitor.serve.reporters import allows
from monitor.settings.inputs import InputsSettings
from monitor.settings.serve import Reporter

MOST_CALLS, MOST_BYTES = 64, 16 << 10
"""Of a small request. A larger one does the work of many, and is decoded off the event loop."""


@dataclass(slots=True)
class Report:
    """A small request's calls, parsed but not validated."""

    rows: list[dict[str, Any]]
    arrival: float
    reporter: Reporter | None


def plain_rows(body: bytes, content_type: str) -> list[dict[str, Any]] | None:
    """The objects in a small body of JSON, if it holds some and nothing else."""
    if content_type == ARROW or len(body) > MOST_BYTES:
        return None
    if content_type == JSON:
        rows = listed_calls(decode_json(body))
    else:
        rows = decode_json_lines(body.rstrip().split(b"\n"))
    return rows if len(rows) <= MOST_CALLS and set(map(type, rows)) == {dict} else None


def join(reports: Sequence[Report], settings: InputsSettings) -> tuple[Batch, list[bool]]:
    """The calls of the reports that can be joined, and which those are."""
    owners = np.arange(len(reports)).repeat([len(report.rows) for report in reports])
    arrivals = np.array([report.arrival for report in reports])
    rows = [row for report in reports for row in report.rows]
    batch = validate(rows, settings, arrivals[owners])
    calls, is_joined = batch.calls, np.ones(len(reports), bool)
    if rejected := [rejection.row for rejection in batch.rejections]:
        is_joined[owners[rejected]] = False
        owners = np.delete(owners, rejected)
    is_joined[_doubtful(batch, owners)] = False
    if any(report.reporter for report in reports):
        users = calls["user"].to_pylist()
        for row, owner in enumerate(owners.tolist()):
            if reporter := reports[owner].reporter:
                is_joined[owner] &= allows(reporter, users[row])
                users[row] = reporter.user or users[row]
        column = pa.array(users, pa.string())
        calls = calls.set_column(calls.schema.get_field_index("user"), "user", column)
    calls = stamp_arrival(calls, arrivals[owners])
    return Batch(calls if is_joined.all() else calls.filter(is_joined[owners])), is_joined.tolist()


def split(
    receipt: Receipt, reports: Sequence[Report], is_joined: list[bool]
) -> list[Receipt | None]:
    """Each joined report's own receipt. The engine does not say which calls were late."""
    sizes = [len(report.rows) for report in compress(reports, is_joined)]
    before = [bisect_left(receipt.repeats, edge) for edge in accumulate(sizes, initial=0)]
    own = (
        Receipt(size - b + a, b - a, [], late=_late_among(size - b + a, receipt))
        for size, (a, b) in zip(sizes, pairwise(before), strict=True)
    )
    return [next(own) if joined else None for joined in is_joined]


def _late_among(accepted: int, whole: Receipt) -> int | None:
    if whole.late == 0 or accepted == whole.accepted:
        return whole.late
    return accepted if whole.late == whole.accepted else None


def _doubtful(batch: Batch, owners: np.ndarray) -> list[int]:
    """The reports that may deserve a warning, given the owner of each valid call."""
    seconds = batch.calls["response_time"].to_numpy(zero_copy_only=False)
    succeeded, found = np.asarray(batch.calls["ok"].fill_null(False)), []
    if set(batch.warnings) - {IN_MILLISECONDS}:  # the others are about calls that did not succeed
        found += owners[~succeeded].tolist()
    # Among many sound calls, one sender's milliseconds would pass for slow calls.
    for owner in set(owners[seconds > 1].tolist()):
        own = slice(*owners.searchsorted([owner, owner + 1]))
        if looks_like_milliseconds(seconds[own], succeeded[own]):
            found.append(owner)
    return found
