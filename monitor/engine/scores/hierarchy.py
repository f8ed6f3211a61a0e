"""A Bayesian factorization in which the prior of a user or a service is given by its traits.

    score = user vector . service vector
    vector = own mean + (1 - own certainty) * sum of its traits' means

One lane of each vector is a bias, which meets a constant 1 in the other. Every lane is a Gaussian,
updated by an extended Kalman filter that ignores the covariance between lanes. So steps are large
where little is known. As a user or a service becomes certain it depends less on its traits, and
teaches them less: a trait is what its members share, however often one of them is called.
"""

import numpy as np

from monitor.engine.core.kernel import Record, f32, record, step, subroutine, uniform
from monitor.engine.core.simd import WIDTH, Lanes, load, store, total
from monitor.engine.scores.traits import LEVELS, OWN, SERVICE, USER

# How far one differs from others with the same traits, as variances in natural logarithms.
USER_BIAS_VARIANCE, SERVICE_BIAS_VARIANCE, FACTOR_VARIANCE = 0.15, 0.7, 0.03
# A trait's variance beside that. Some make their members much alike, and others only a little.
CLOSE, LOOSE = 0.7, 0.15
# Each update takes back this much certainty, so that nothing is settled for good.
LEAK = f32(1e-4)
# The filter forgets that members took what their trait could not yet explain. So a trait also
# moves this share of the way to a member, for each pair that meets.
POOLING = f32(0.02)
# Users start apart, or the factors would have no direction to learn. Their traits do most of that.
OWN_SPREAD = 0.3

GAUSSIAN = record(mean=("f4", WIDTH), certainty=("f4", WIDTH))
"""`certainty` is the share of the prior variance that is gone."""

_ONE = f32(1)
_BIASES = np.eye(2, WIDTH, dtype=np.float32)
_CONSTANTS = _BIASES[::-1].copy()
_SCALES = np.array(
    # own, provider, region, network, country, group
    [[1, LOOSE, CLOSE, CLOSE, LOOSE, 0], [1, CLOSE, CLOSE, LOOSE, LOOSE, CLOSE]],
    np.float32,
)
_VARIANCES = np.full((2, WIDTH), FACTOR_VARIANCE, np.float32)
_VARIANCES[:, :2] = np.diag([USER_BIAS_VARIANCE, SERVICE_BIAS_VARIANCE])
_PRIORS = _SCALES[..., None] * _VARIANCES[:, None]


@subroutine
def start(gaussian: Record, side: int, level: int, seed: np.uint64) -> None:
    share = (OWN_SPREAD if level == OWN else 1.0) * (side == USER)
    for lane in range(WIDTH):
        spread = share * np.sqrt(_PRIORS[side, level, lane]) * (lane > SERVICE)
        gaussian.mean[lane] = spread * (2 * uniform(seed, lane) - 1)
        gaussian.certainty[lane] = 0


@step
def _side(gaussians: np.ndarray, rows: np.ndarray, measure: int, side: int) -> tuple[Lanes, Lanes]:
    """The mean and the variance of a user's or a service's vector."""
    own = gaussians[rows[side, OWN], measure]
    doubt = _ONE - load(own.certainty)
    mean, variance = load(own.mean) + load(_CONSTANTS[side]), doubt * load(_PRIORS[side, OWN])
    for level in range(OWN + 1, LEVELS):
        if rows[side, level] >= 0:
            trait = gaussians[rows[side, level], measure]
            left = (_ONE - load(trait.certainty)) * load(_PRIORS[side, level])
            mean, variance = mean + doubt * load(trait.mean), variance + doubt * doubt * left
    return mean, variance


@step
def estimate(gaussians: np.ndarray, rows: np.ndarray, measure: int) -> tuple[float, float, tuple]:
    """The score, its variance, and the two vectors. `rows` are by side and level, or -1."""
    user, user_variance = _side(gaussians, rows, measure, USER)
    service, service_variance = _side(gaussians, rows, measure, SERVICE)
    variance = user_variance * (service * service + service_variance)
    return total(user * service), total(variance + service_variance * user * user), (user, service)


@step
def bias(vectors: tuple, side: int) -> float:
    return total(vectors[side] * load(_BIASES[side]))


@step
def _correct(gaussian: Record, prior: Lanes, slope: Lanes, pull: float, gain: float) -> None:
    certainty = load(gaussian.certainty)
    reach = (_ONE - certainty) * prior * slope
    store(gaussian.mean, load(gaussian.mean) + reach * pull)
    store(
        gaussian.certainty, certainty + (_ONE - certainty) * reach * slope * gain - certainty * LEAK
    )


@step
def pool(
    gaussians: np.ndarray, rows: np.ndarray, voices: np.ndarray, measure: int, weight: float
) -> None:
    """Move each side's traits toward it, and leave its own vector where it is."""
    for side in range(2):
        own = gaussians[rows[side, OWN], measure]
        certainty, apart = load(own.certainty), load(own.mean)
        for level in range(OWN + 1, LEVELS):
            if rows[side, level] >= 0:
                apart = apart - certainty * load(gaussians[rows[side, level], measure].mean)
        for level in range(OWN + 1, LEVELS):
            if rows[side, level] >= 0:
                trait = gaussians[rows[side, level], measure]
                move = apart * (POOLING * weight * _SCALES[side, level] * voices[side, level])
                store(trait.mean, load(trait.mean) + move)
                store(own.mean, load(own.mean) - (_ONE - certainty) * move)


@step
def update(
    gaussians: np.ndarray,
    rows: np.ndarray,
    voices: np.ndarray,
    measure: int,
    vectors: tuple,
    pull: float,
    gain: float,
) -> None:
    """Take an error: `gain` is 1 over its variance, and `pull` is the error times that.

    Each row moves by the share that `voices` has for it.
    """
    for side in range(2):
        own, slope = gaussians[rows[side, OWN], measure], vectors[1 - side]
        before, voice = load(own.certainty), voices[side, OWN]
        _correct(own, load(_PRIORS[side, OWN]), slope, pull * voice, gain * voice)
        for level in range(OWN + 1, LEVELS):
            if rows[side, level] >= 0:
                trait, voice = gaussians[rows[side, level], measure], voices[side, level]
                prior = load(_PRIORS[side, level])
                _correct(trait, prior, slope * (_ONE - before), pull * voice, gain * voice)
                # What it no longer takes from the trait becomes its own.
                store(own.mean, load(own.mean) + (load(own.certainty) - before) * load(trait.mean))
