"""How good the forecasts have been lately. Each is scored before its call is learned."""

import math
from dataclasses import dataclass

import numpy as np

from monitor.engine.core.binding import Binding
from monitor.engine.core.kernel import loop, record
from monitor.engine.core.state import State
from monitor.engine.model import KernelModel

BINS = 10
# The sums are halved on reaching this many calls.
MEMORY_CALLS = 100_000


@dataclass(frozen=True, slots=True)
class Accuracy:
    """The prequential scores of the fast lane. A score is NaN until there is a call to score."""

    calls: float
    accuracy: float
    brier: float
    calibration_error: float
    calibration: list[tuple[float, float, float]]
    """For each tenth of the range of forecasts: calls, their mean forecast, their good share."""
    response_time_error: float
    """The mean absolute difference of natural logarithms: 0.1 is about 10%."""


class Scorecard(KernelModel):
    """Compares each call that has a forecast with what was expected of it."""

    fields = {
        "stream": {
            "scorecard": record(
                calls="f8",
                right="f8",
                squared_error="f8",
                timed="f8",
                log_error="f8",
                bin_calls=("f8", BINS),
                bin_expected=("f8", BINS),
                bin_good=("f8", BINS),
            )
        }
    }

    def bind(self, state: State) -> Binding:
        return state.bind(_score, lambda: (state.stream["scorecard"],))

    def accuracy(self) -> Accuracy:
        card = self.state.stream["scorecard"][0]
        calls, expected, good = card["bin_calls"], card["bin_expected"], card["bin_good"]
        with np.errstate(invalid="ignore"):
            bins = np.column_stack([calls, expected / calls, good / calls])
            return Accuracy(
                calls=float(card["calls"]),
                accuracy=float(card["right"] / card["calls"]),
                brier=float(card["squared_error"] / card["calls"]),
                calibration_error=float(np.abs(expected - good).sum() / card["calls"]),
                calibration=[tuple(row) for row in bins.tolist()],
                response_time_error=float(card["log_error"] / card["timed"]),
            )


@loop
def _score(streams: np.ndarray, calls: np.ndarray) -> None:
    card = streams[0]
    for call in calls:
        if math.isnan(call.expected_good):
            continue
        number = min(int(call.expected_good * BINS), BINS - 1)
        card.calls += 1
        card.right += (call.expected_good >= 0.5) == call.good
        card.squared_error += (call.good - call.expected_good) ** 2
        card.bin_calls[number] += 1
        card.bin_expected[number] += call.expected_good
        card.bin_good[number] += call.good
        if call.timed:
            card.timed += 1
            card.log_error += abs(call.log_response_time - call.expected_log_response_time)
        if card.calls >= MEMORY_CALLS:
            card.calls /= 2
            card.right /= 2
            card.squared_error /= 2
            card.timed /= 2
            card.log_error /= 2
            for number in range(BINS):
                card.bin_calls[number] /= 2
                card.bin_expected[number] /= 2
                card.bin_good[number] /= 2
