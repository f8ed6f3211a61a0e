"""Undo biased sampling, such as keeping every error and one success in a hundred.

Counts and shares use each call's weight. A model that takes a step for each call learns only from
the representative ones: each call adds its weight, as a share of the heaviest recent one, to a sum,
and is representative when that reaches 1 (systematic resampling).
"""

import numpy as np

from monitor.engine.core.binding import Binding
from monitor.engine.core.kernel import f32, loop, record, step
from monitor.engine.core.prefetch import prefetch, upcoming
from monitor.engine.core.state import State
from monitor.engine.model import KernelModel

# The heaviest weight wears off over this many times its own worth of lighter calls. Sampling is
# then followed when it changes, and the errors between two sampled successes bias it little.
WEAR = f32(1 / 50)
# One absurd weight must not thin out all that follows it.
GROWTH = f32(10)


class Sampling(KernelModel):
    """Marks the representative calls of each user to each service."""

    fields = {"pairs": {"resampling": record(heaviest="f4", carry="f4")}}

    def bind(self, state: State) -> Binding:
        return state.bind(_resample, lambda: (state.pairs["resampling"],))


@step
def heaviest_after(heaviest: float, weight: float) -> float:
    """The heaviest recent weight, once a call is counted."""
    return max(weight, heaviest - WEAR * weight)


@loop
def _resample(pairs: np.ndarray, calls: np.ndarray) -> None:
    for position, call in enumerate(calls):
        prefetch(pairs, upcoming(calls, position).pair)
        if call.superseded:
            continue
        pair = pairs[call.pair]
        weight = min(call.weight, GROWTH * max(pair.heaviest, f32(1)))
        pair.heaviest = heaviest_after(pair.heaviest, weight)
        pair.carry += weight / pair.heaviest if weight < pair.heaviest else f32(0)
        call.representative = weight >= pair.heaviest or pair.carry >= 1
        pair.carry -= f32(pair.carry >= 1)
