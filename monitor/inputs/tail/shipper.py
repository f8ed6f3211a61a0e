"""From a log's lines to a server or a topic."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

import pyarrow as pa

from monitor.errors import UnavailableError
from monitor.formats import plural
from monitor.inputs.calls import as_reported, fill_ids
from monitor.inputs.files.fields import FieldReader
from monitor.inputs.tail.follower import Follower, Lines
from monitor.inputs.tail.parser import Parser
from monitor.retries import Backoff, retry_blocking


class Delivery(NamedTuple):
    """How many of the calls that were sent are known to have been refused, or taken as late."""

    refused: int = 0
    late: int = 0


Send = Callable[[pa.RecordBatch], Delivery]
"""Returns once the calls are durable."""

_LOG = logging.getLogger(__name__)
_LONGEST_PAUSE = 10.0
_LATE = (
    "the server holds calls that are over five minutes newer, so it took {} as late: "
    "such calls count only in totals, and raise no alerts"
)


class Shipper:
    """Validates lines and sends their calls. `retry_seconds` is how long an outage may last."""

    def __init__(self, reader: FieldReader, send: Send, retry_seconds: float) -> None:
        self.sent = self.rejected = self.late = 0
        self.skipped: Counter[str] = Counter()
        self._reader, self._send, self._retry_seconds = reader, send, retry_seconds
        self._said: Counter[str] = Counter()

    def ship(self, source: Iterable[Lines]) -> None:
        """Run until the source ends."""
        parser = Parser(self._reader, source.head if isinstance(source, Follower) else bytes)
        for text, first, prefix in source:
            self._reader.arrival = time.time()
            batch, numbers = parser.read(text, first)
            self.rejected += len(batch.rejections)
            for fault in batch.rejections:
                self._say(fault.reason, f"line {fault.row} rejected: {fault.message}")
            self.skipped += batch.skipped
            for reason in batch.skipped:
                self._say(reason, f"skipped {plural(self.skipped[reason], 'row')}: {reason}", False)
            for warning in batch.warnings:
                self._say(warning[:20], warning)
            if len(batch.calls):
                refused, late = self._deliver(_with_ids(as_reported(batch.calls), prefix, numbers))
                self.sent += len(batch.calls) - refused
                self.rejected += refused
                self.late += late
                if late:
                    self._say("late", _LATE.format(plural(self.late, "call")), False)

    def _deliver(self, calls: pa.RecordBatch) -> Delivery:
        def warn(error: UnavailableError) -> None:
            self._say("outage", f"{error}; trying again")

        backoff = Backoff(longest=_LONGEST_PAUSE, seconds=self._retry_seconds, on_retry=warn)
        return retry_blocking(lambda: self._send(calls), backoff)

    def _say(self, topic: str, message: str, counts: bool = True) -> None:
        """Log the 1st, 2nd, 4th, 8th... of each topic, so that a bad log cannot flood ours."""
        self._said[topic] += 1
        if (times := self._said[topic]).bit_count() == 1:
            _LOG.warning(
                "%s%s", message, f" ({times:,} like it so far)" if counts and times > 2 else ""
            )


def _with_ids(calls: pa.RecordBatch, prefix: str, lines: list[int]) -> pa.RecordBatch:
    """Name each call that has no id by its file, its line and its place in that line."""
    names, place = [], 0
    for before, line in zip([0, *lines], lines, strict=False):
        place = place + 1 if line == before else 0
        names.append(f"{prefix}:{line}:{place}")
    return fill_ids(calls, pa.array(names, pa.string()))
