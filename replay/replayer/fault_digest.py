"""Rejected rows, skipped ones and warnings as a terminal shows them."""

from collections.abc import Iterator

from rich.text import Text

from monitor.formats import plural, skipped_lines, visible
from replay.replayer.faults import Faults

SHOWN = 5
"""Rejections of one reason that are shown in full."""


def fault_digest(faults: Faults) -> Iterator[Text]:
    for reason, number in faults.reasons.most_common():
        yield Text(f"Rejected {plural(number, 'row')}: {visible(reason)}", "yellow")
        for fault in [fault for fault in faults.examples if fault.reason == reason][:SHOWN]:
            yield Text(visible(f"  {fault.place or f'row {fault.row + 1}'}: {fault.message}"))
    yield from map(Text, skipped_lines(faults.skipped))
    for warning in faults.warnings:
        yield Text(f"Warning: {visible(warning)}", "yellow")
