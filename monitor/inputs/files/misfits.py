"""Signs that a file's column is not what its name says."""

from collections import Counter
from collections.abc import Iterator, Mapping
from shlex import quote

import numpy as np

from monitor.inputs.calls import Batch
from monitor.inputs.columns import Column, truths
from monitor.inputs.files.headers import IN_EVERY_CALL
from monitor.inputs.files.needs import Need, OptionsNeededError
from monitor.inputs.statuses import OUTCOME_FIELDS, statuses, verdicts
from monitor.inputs.units import IN_MILLISECONDS, quantity


def refuse_misfits(batch: Batch, headers: Mapping[str, str]) -> None:
    """Refuse a file by its first rows. `headers` has the file's own name for each field."""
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
        if (
            quantity(field) not in IN_EVERY_CALL
            and reasons[reason := f"bad_{quantity(field)}"] > most
        ):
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


def doubts(columns: Mapping[str, Column]) -> Iterator[str]:
    """Warn of outcomes that can be read, but may be meant otherwise."""
    fields = [name for name in OUTCOME_FIELDS if name in columns]
    if fields == ["status"]:
        codes, said_good, said_bad = statuses(columns["status"])
        empty = np.isnan(codes) & ~said_good & ~said_bad
        # In a column of only errors' codes, an empty cell does mean a success.
        if empty.any() and (empty.all() or _succeeded(columns).any()):
            yield "calls with an empty status count as successes; give 0 to one that had no answer"
    elif "cancelled" in fields and np.any((truths(columns["cancelled"]) > 0) & _succeeded(columns)):
        yield (
            "some cancelled calls also succeeded, and count as given up by their caller; "
            "if that column means something else, pass --column ignore=HEADER"
        )


def _succeeded(columns: Mapping[str, Column]) -> np.ndarray:
    if "ok" in columns:
        return verdicts(columns["ok"]) > 0
    codes, said_good, _ = statuses(columns.get("status", [None]))
    return (codes >= 200) & (codes < 300) | said_good
