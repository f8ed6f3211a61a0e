"""Records with refused rows, kept for a person to look at."""

from collections.abc import Sequence
from typing import Any

import msgspec

from monitor.cluster.kafka.sender import Record
from monitor.inputs.calls import Rejection
from monitor.inputs.otlp.messages import JSON_KEY

LISTED = 100
KEPT_BYTES = 4_000_000


def dead_letter(topic: str, record: Any, rejections: Sequence[Rejection]) -> Record:
    """The record's value, keyed by where it was, with the causes as a header of JSON."""
    causes = [
        {"reason": rejection.reason, "message": rejection.message, "row": rejection.row}
        for rejection in rejections[:LISTED]
    ]
    headers = [("rejected", b"%d" % len(rejections)), ("rejections", msgspec.json.encode(causes))]
    key = f"{record.topic}/{record.partition}/{record.offset}".encode()
    # Spans hold whole URLs, whose credentials and query strings trustmon never stores.
    may_be_spans = record.value.startswith(b"\n") or JSON_KEY.encode() in record.value
    return Record(topic, 0, None if may_be_spans else record.value[:KEPT_BYTES], key, headers)
