"""Read some lines as a file would be read, and say briefly what became of them."""

import tempfile
from collections import Counter
from pathlib import Path

from monitor.inputs.calls import Batch, concat_calls
from monitor.inputs.files import FieldReader, FileOptions, scan_calls
from monitor.settings.inputs import InputsSettings


def read(*lines, rules=(), formats=None, **options):
    text = b"".join((line if isinstance(line, bytes) else line.encode()) + b"\n" for line in lines)
    settings = InputsSettings(rules=rules, formats=formats or {})
    with tempfile.TemporaryDirectory() as folder:
        (log := Path(folder, "log")).write_bytes(text)
        batches = list(scan_calls(log, FieldReader(settings, FileOptions(**options))))
    return Batch(
        concat_calls([batch.calls for batch in batches]),
        [rejection for batch in batches for rejection in batch.rejections],
        tuple(warning for batch in batches for warning in batch.warnings),
        sum((batch.skipped for batch in batches), Counter()),
    )


def outcome(call):
    for flag in "no_upstream", "cancelled":
        if call.get(flag):
            return flag
    if call["ok"]:
        return "untimed" if call.get("untimed") else "good"
    return "unjudged" if call["ok"] is None else "failed"


def fate(line, **options):
    """The outcome of a line's one call, or why it has none."""
    batch = read(line, **options)
    (only,) = [
        *map(outcome, batch.calls.to_pylist()),
        *(f"skipped: {reason}" for reason in batch.skipped.elements()),
        *(f"rejected: {rejection.message}" for rejection in batch.rejections),
    ]
    return only


def column(batch, name):
    return [call.get(name) for call in batch.calls.to_pylist()]
