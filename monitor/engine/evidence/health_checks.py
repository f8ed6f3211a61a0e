"""Health checks, which must not vouch for real work.

They speak for a service that has had nothing else. Once it has, a check counts only while no real
call does: a failed one against it, and a good one only to undo that.
"""

import re

from monitor.engine.core.kernel import Record, record, step

_NAME = re.compile(
    r"(^|[/ ._-])(health(z|y|[_-]?check)?|(ready|live)z|(readi|live)ness|ping|heartbeat)"
    r"(/(check|watch|ready|live|started|status))?(\.\w+)?/?$"
    r"|^(\w+ )?(/-)?/(ready|live|alive|up)/?$",
    re.IGNORECASE,
)

CHECKS = record(worked="?", work_failed="?", idle="?", failed="?")
"""`idle`: no real call has come since the last check. `failed`: one has failed meanwhile."""


def is_health_check(operation: str) -> bool:
    return bool(_NAME.search(operation))


@step
def screen(checks: Record, call: Record, is_check: bool) -> None:
    """Take a call that succeeded or failed, and leave it unjudged if it must not count."""
    if not is_check:
        checks.worked, checks.work_failed = True, call.failed
        checks.idle = checks.failed = False
        return
    idle, checks.idle = checks.idle, True
    checks.failed |= idle and call.failed
    undoes = checks.failed and not checks.work_failed
    if checks.worked and not (idle and (call.failed or undoes)):
        call.succeeded = call.failed = call.timed = False


@step
def note_refusal(checks: Record) -> None:
    """Real calls are arriving, so the checks have nothing to add."""
    checks.idle = checks.failed = False
