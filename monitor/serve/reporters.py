"""Hold a token to the users that it may report as."""

from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np
import pyarrow as pa

from monitor.inputs.calls import DEFAULT_USER, Batch, Rejection
from monitor.settings.serve import Reporter

FORBIDDEN_USER = "forbidden_user"


def confine(batch: Batch, reporter: Reporter) -> Batch:
    """Reject the calls of other users. A token for one user also claims those that name none."""
    calls = batch.calls
    users = calls["user"].dictionary_encode()
    names = users.dictionary.to_pylist()
    is_allowed = np.array([allows(reporter, name) for name in names], bool)[users.indices]
    if reporter.user:
        own = pa.repeat(reporter.user, len(calls))
        calls = calls.set_column(calls.schema.get_field_index("user"), "user", own)
    if is_allowed.all():
        return replace(batch, calls=calls)

    taken = [rejection.row for rejection in batch.rejections]
    rows = np.setdiff1d(np.arange(len(calls) + len(taken)), taken)[: len(calls)]
    messages = [f"this token may not report as {name!r}" for name in names]
    refused = zip(rows[~is_allowed].tolist(), np.asarray(users.indices)[~is_allowed], strict=True)
    rejections = [Rejection(row, FORBIDDEN_USER, messages[user]) for row, user in refused]
    return replace(
        batch,
        calls=calls.filter(is_allowed),
        rejections=sorted(batch.rejections + rejections, key=lambda rejection: rejection.row),
    )


def allows(reporter: Reporter, user: str) -> bool:
    """Whether a token may report a call that names this user."""
    if reporter.pattern:
        return fnmatchcase(user, reporter.pattern)
    return user in {reporter.user, DEFAULT_USER}
