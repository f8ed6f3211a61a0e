"""The time that a language model normally needs for an answer of some size.

    time = start + pace * tokens

Divided by `tokens + OVERHEAD`, that is a straight line in `tokens / (tokens + OVERHEAD)` with even
noise, and is fitted by least squares. A first token is an answer of no size.
"""

from monitor.engine.core.kernel import Record, record, step

# Until calls of several sizes say otherwise, starting takes as long as this many tokens, as firmly
# as one call a quarter of the way along the line would make it.
OVERHEAD, FIRMNESS = 30.0, 1 / 16
# The line is noisy far from the calls, so no size needs less than this share of the mean pace.
LEAST_SHARE = 0.05
MEMORY_CALLS = 10_000.0
# A size is known once the line rests on about this many calls there.
KNOWN_CALLS = 50

FIT = record(weight="f8", calls="f8", x="f8", y="f8", xx="f8", xy="f8")


@step
def learn(fit: Record, tokens: float, seconds: float, weight: float) -> None:
    x, y = tokens / (tokens + OVERHEAD), seconds / (tokens + OVERHEAD)
    kept = min(MEMORY_CALLS / (fit.calls + 1), 1.0)
    fit.calls, fit.weight = (fit.calls + 1) * kept, fit.weight * kept + weight
    rate = weight / fit.weight
    fit.x += rate * (x - fit.x)
    fit.y += rate * (y - fit.y)
    fit.xx += rate * (x * x - fit.xx)
    fit.xy += rate * (x * y - fit.xy)


@step
def _variance(fit: Record) -> float:
    return fit.xx - fit.x * fit.x + FIRMNESS / fit.calls


@step
def is_novel(fit: Record, tokens: float) -> bool:
    """Whether too few calls were near this size to say what it needs: its leverage is high."""
    return (tokens / (tokens + OVERHEAD) - fit.x) ** 2 * KNOWN_CALLS > _variance(fit) * fit.calls


@step
def need(fit: Record, tokens: float) -> float:
    """In seconds. The fit must have had a call."""
    slope = (fit.xy - fit.x * fit.y) / _variance(fit)
    y = fit.y + slope * (tokens / (tokens + OVERHEAD) - fit.x)
    return max(y, LEAST_SHARE * fit.y) * (tokens + OVERHEAD)
