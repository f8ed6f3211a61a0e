"""Refuse a file whose first rows show that a column is not what its name says."""

from collections import Counter
from collections.abc import Mapping
from shlex import quote

from monitor.inputs.calls import Batch
from monitor.inputs.files.needs import Need, OptionsNeededError
from monitor.inputs.units import IN_MILLISECONDS, quantity

_NEEDED = ("service", "time", "response_time")


def refuse_misfits(batch: Batch, headers: Mapping[str, str]) -> None:
    """`headers` has the file's own name for each field that it holds."""
    needs = []
    if IN_MILLISECONDS in batch.warnings and (header := headers.get("response_time")):
        needs.append(
            Need(
                "response_time is in seconds, but these look like milliseconds: pass "
                f"--column {quote(f'response_time_ms={header}')}, or "
                f"--column {quote(f'response_time_s={header}')} if they are seconds",
                {"columns": {"response_time_ms": header}},
            )
        )
    # Failures survive an odd value, so they would be all that is left of such a file.
    most = max(batch.calls["ok"].true_count, 1)
    reasons = Counter(rejection.reason for rejection in batch.rejections)
    for field, header in headers.items():
        if quantity(field) not in _NEEDED and reasons[reason := f"bad_{quantity(field)}"] > most:
            example = next(r.message for r in batch.rejections if r.reason == reason)
            instead = f"--column {quote(f'ok={header}')} if it is true or false, or "
            needs.append(
                Need(
                    f"most of the column {header!r} cannot be read ({example}): pass "
                    f"{instead * (field == 'status')}--column {quote(f'ignore={header}')} "
                    "if it means something else",
                    {"ignored": (header,)},
                )
            )
    if needs:
        raise OptionsNeededError(needs)
