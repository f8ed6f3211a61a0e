"""Round lengths of time, for the points of a chart and the ticks of its axis."""

HOUR, DAY = 3600, 86_400
_STEPS = [60 * n for n in (1, 2, 5, 10, 15, 30)] + [HOUR * n for n in (1, 2, 3, 6, 12)]
_STEPS += [DAY * n for n in (1, 2, 7, 14, 28, 91)]


def step_for(seconds: float, most: int) -> float:
    """The shortest round step that cuts a range into no more than `most`."""
    return next((step for step in _STEPS if step * most >= seconds), seconds / most)
