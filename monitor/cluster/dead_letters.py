"""Records with refused rows, kept for a person to look at."""

from itertools import islice
from typing import Any

import msgspec

from monitor.cluster.kafka.broker import Topic
from monitor.cluster.kafka.sender import Record, Sender
from monitor.cluster.kafka.unpacking import Records
from monitor.inputs.calls import Rejection
from monitor.inputs.otlp.messages import JSON_KEY
from monitor.inputs.records import LISTED_REJECTIONS

AT_ONCE = 100
KEPT_BYTES = 4_000_000


async def send_dead_letters(
    sender: Sender, topic: Topic, source: str, records: Records, refused: dict[int, list[Rejection]]
) -> None:
    """Send a letter for each record of `TOPIC/PARTITION`, by its index, that has refused rows."""
    letters = (
        _letter(topic.name, f"{source}/{records.offsets[index]}", records.values[index], rows)
        for index, rows in refused.items()
    )
    while some := list(islice(letters, AT_ONCE)):  # few enough to be acknowledged in time
        await sender.send(*some)


def _letter(topic: str, key: str, value: Any, rejections: list[Rejection]) -> Record:
    """The record's value, keyed by where it was, with the causes as a header of JSON."""
    causes = [
        {"reason": rejection.reason, "message": rejection.message, "row": rejection.row}
        for rejection in rejections[:LISTED_REJECTIONS]
    ]
    headers = [("rejected", b"%d" % len(rejections)), ("rejections", msgspec.json.encode(causes))]
    # Spans hold whole URLs, whose credentials and query strings trustmon never stores.
    is_kept = isinstance(value, bytes) and value[:1] != b"\n" and JSON_KEY.encode() not in value
    return Record(topic, 0, value[:KEPT_BYTES] if is_kept else None, key.encode(), headers)
