"""Biases and latent factors: the core that the factorization and the classifier share.

    score = user bias + service bias + user factors . service factors

A user that has no history yet stands in as the typical user, or as its neighbour.
"""

import numpy as np

from monitor.engine.core.kernel import Record, f32, record, step, uniform
from monitor.engine.core.simd import WIDTH, load, store, total

# Users start apart, or the factors would have no direction to learn.
FIRST_SPREAD = 0.3
TYPICAL_STEP = f32(0.002)


def side_record(**fields: object) -> np.dtype:
    """The record of a user or a service, with a model's further fields."""
    return record(factors=("f4", WIDTH), bias="f4", calls="f4", **fields)


@step
def score(user: Record, service: Record) -> float:
    return user.bias + service.bias + total(load(user.factors) * load(service.factors))


@step
def stand_in(users: np.ndarray, call: Record, typical: Record) -> Record:
    """The record that speaks for the call's user."""
    if users[call.user].calls:
        return users[call.user]
    return users[call.neighbour] if users[call.neighbour].calls else typical


@step
def approach(side: Record, other: Record, share: float) -> None:
    side.bias += share * (other.bias - side.bias)
    own = load(side.factors)
    store(side.factors, own + (load(other.factors) - own) * share)


@step
def place_user(users: np.ndarray, call: Record, typical: Record) -> None:
    """Count the user's call. At its first, start it from its stand-in."""
    user, neighbour = users[call.user], users[call.neighbour]
    if not user.calls:
        approach(user, stand_in(users, call, typical), f32(1))
        if not neighbour.calls:
            for k in range(WIDTH):
                user.factors[k] += FIRST_SPREAD * (2 * uniform(call.user, k) - 1)
    user.calls += f32(1)
    approach(typical, user, TYPICAL_STEP * call.influence)


@step
def descend(
    user: Record, service: Record, error: float, user_step: float, service_step: float
) -> None:
    """One step of stochastic gradient descent on both sides' factors."""
    own, other = load(user.factors), load(service.factors)
    store(user.factors, own + other * (error * user_step))
    store(service.factors, other + own * (error * service_step))
