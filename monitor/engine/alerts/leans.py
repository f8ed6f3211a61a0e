"""What each caller normally sees: its odds of a bad call, as a multiple of the service's.

The multiple is the user's times the pair's, learned by logistic regression. A third factor, the
service's level, follows the calls quickly, so that the other two learn only who differs. Each is
stored less one, because fields start at zero.
"""

from monitor.engine.alerts.watch import ONE
from monitor.engine.kernel import Record, clip, f32, step

LEVEL_STEP = f32(0.3)
# A step is the error over the information so far, which has a prior and a limit.
USER_PRIOR, USER_LIMIT = f32(2), f32(200)
PAIR_PRIOR, PAIR_LIMIT = f32(1), f32(20)
SMALLEST, LARGEST = f32(0.01), f32(100)


@step
def exposure(user: Record, pair: Record) -> float:
    return (ONE + user.lean) * (ONE + pair.lean)


@step
def _moved(lean: float, change: float) -> float:
    """A lean after a small change of its logarithm."""
    return clip((ONE + lean) * (ONE + change * (ONE + f32(0.5) * change)), SMALLEST, LARGEST) - ONE


@step
def learn(
    service: Record, user: Record, pair: Record, bad: bool, exposed: float, settled: bool
) -> None:
    """Take a call. Leans move only while `settled`, or they would hide faults."""
    odds = service.drop.usual_odds * exposed * (ONE + service.level)
    expected = odds / (ONE + odds)
    error, information = f32(bad) - expected, expected * (ONE - expected)
    service.level = _moved(service.level, LEVEL_STEP * error)
    if settled:
        user.information = min(user.information + information, USER_LIMIT)
        pair.information = min(pair.information + information, PAIR_LIMIT)
        user.lean = _moved(user.lean, error / (user.information + USER_PRIOR))
        pair.lean = _moved(pair.lean, error / (pair.information + PAIR_PRIOR))
