"""An alert in words."""

from datetime import UTC, datetime
from typing import Any

_STORIES = {
    ("TrustDrop", "failures"): "{subject} is failing: {shares} of its calls were good, {evidence}.",
    ("TrustDrop", "slowness"): "{subject} is slow: {shares} of its calls were good, {evidence}.",
    ("TrustDrop", "floor"): (
        "{subject} has a trust of {after:.2f}, under the floor of {before:.2f}, {evidence}."
    ),
    ("LatencyShift", "slowness"): (
        "{subject} is slower than its habit: it took {after:.3g} s instead of {before:.3g} s, "
        "{evidence}."
    ),
    ("CallsFailing", "failures"): (
        "{subject} has begun to fail: {shares} of its calls succeeded, {evidence}."
    ),
    ("CallsFailing", "refusals"): (
        "{subject} refuses {user}: {calls} in a row got 401 to 404 since {onset}, where "
        "{before:.0%} used to pass. Check that caller's key and address."
    ),
    ("ServiceSilent", "silence"): (
        "{subject} has had no calls since {onset}, where it had {before:.3g} a second."
    ),
    ("CallerDegraded", "failures"): (
        "{subject} sees failures on {services} at once: {shares} of its calls were good, "
        "over {calls} since {onset}. Look at that caller and its network."
    ),
    ("CallerDegraded", "slowness"): (
        "{subject} sees slowness on {services} at once: {shares} of its calls were good, "
        "over {calls} since {onset}. Look at that caller and its network."
    ),
    ("ReputationDrop", "disagreement"): (
        "{subject} disagrees with the other callers: its reputation is {after:.2f} instead of "
        "{before:.2f}, over {calls} to {services} since {onset}."
    ),
    ("StreamStopped", "silence"): "No call has arrived since {onset}, so every score is that old.",
}


def summarize(alert: dict[str, Any], alternative_trust: float) -> str:
    """Say in a sentence or two what the alert's fields do."""
    words = {
        "onset": f"{datetime.fromtimestamp(alert['onset'], UTC):%Y-%m-%d %H:%M:%S} UTC",
        "shares": f"{alert['after']:.0%} instead of {alert['before']:.0%}",
        **{name: _counted(alert[name], name) for name in ("calls", "callers", "services")},
    }
    words["evidence"] = "over {calls} from {callers} since {onset}".format_map(words)
    story = _STORIES[alert["kind"], alert["cause"]].format_map(alert | words)
    if alert["alternative"] is None:
        return story
    return f"{story} Best alternative: {alert['alternative']} (trust {alternative_trust:.2f})."


def _counted(count: int, nouns: str) -> str:
    return f"{count:,} {nouns.removesuffix('s') if count == 1 else nouns}"
