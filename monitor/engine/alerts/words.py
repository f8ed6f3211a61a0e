"""An alert in words."""

import hashlib
from datetime import UTC, datetime
from typing import Any

_STORIES = {
    ("TrustDrop", "failures"): "{subject} is failing: its good calls fell {shares}, {evidence}.",
    ("TrustDrop", "slowness"): "{subject} is slow: its good calls fell {shares}, {evidence}.",
    ("TrustDrop", "floor"): (
        "{subject} has a trust of {after:.2f}, under the floor of {before:.2f}, {evidence}."
    ),
    ("LatencyShift", "slowness"): (
        "{subject} is slower than its habit: it took {after:.3g} s instead of {before:.3g} s, "
        "{evidence}."
    ),
    ("CallsFailing", "failures"): (
        "{subject} has begun to fail: its successes fell {shares}, {evidence}."
    ),
    ("CallsFailing", "refusals"): (
        "{subject} refuses {user}: {calls} in a row got 401 to 404 since {onset}, where "
        "{before:.0%} used to pass. Check that caller's key and address."
    ),
    ("ServiceSilent", "silence"): (
        "{subject} has had no calls since {onset}, where it had {before:.3g} a second."
    ),
    ("CallerDegraded", "failures"): (
        "{subject} sees failures on {services} at once: its good calls fell {shares}, "
        "over {calls} since {onset}. Look at that caller and its network."
    ),
    ("CallerDegraded", "slowness"): (
        "{subject} sees slowness on {services} at once: its good calls fell {shares}, "
        "over {calls} since {onset}. Look at that caller and its network."
    ),
    ("ReputationDrop", "disagreement"): (
        "{subject} disagrees with the other callers: its reputation is {after:.2f} instead of "
        "{before:.2f}, over {calls} to {services} since {onset}."
    ),
    ("StreamStopped", "silence"): "No call has arrived since {onset}, so every score is that old.",
}


def identify(alert: dict[str, Any]) -> str:
    """The same calls give the same id, so a receiver can tell an alert that is sent again."""
    identity = f"{alert['kind']} {alert['started']!r} {alert['subject']}"
    return hashlib.blake2b(identity.encode(), digest_size=8).hexdigest()


def summarize(alert: dict[str, Any], alternative_trust: float) -> str:
    """Say in a sentence or two what the alert's fields do."""
    words = {
        "onset": f"{datetime.fromtimestamp(alert['onset'], UTC):%Y-%m-%d %H:%M:%S} UTC",
        "shares": f"from {alert['before'] or 0:.0%} to {alert['after']:.0%}",
        **{name: _counted(alert[name], name) for name in ("calls", "callers", "services")},
    }
    words["evidence"] = "over {calls} from {callers} since {onset}".format_map(words)
    story = _STORIES[alert["kind"], alert["cause"]].format_map(alert | words)
    if alert["alternative"] is None:
        return story
    return f"{story} Best alternative: {alert['alternative']} (trust {alternative_trust:.2f})."


def _counted(count: int, nouns: str) -> str:
    return f"{count:,} {nouns.removesuffix('s') if count == 1 else nouns}"
