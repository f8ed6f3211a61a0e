"""Thin a service's calls by weight and by credibility, so that the detectors need only count.

It is systematic resampling: each call adds its chance to a sum, and passes when that reaches 1.
"""

from monitor.engine.kernel import Record, f32, step

HEAVIEST_DECAY = f32(0.95)
# Callers who disagree in a real brownout must count in full, so only the far less credible do not.
CREDIBLE = f32(0.03)


@step
def passes_by_weight(service: Record, weight: float) -> bool:
    """Undo biased sampling, such as keeping every error and one success in a hundred."""
    sampling = service.sampling
    sampling.heaviest = max(weight, sampling.heaviest * HEAVIEST_DECAY)
    if weight >= sampling.heaviest:
        return True
    sampling.weight += weight / sampling.heaviest
    passes = sampling.weight >= 1
    sampling.weight -= passes
    return passes


@step
def passes_by_credibility(service: Record, credibility: float) -> bool:
    if credibility >= CREDIBLE:
        return True
    sampling = service.sampling
    sampling.credibility += credibility / CREDIBLE
    passes = sampling.credibility >= 1
    sampling.credibility -= passes
    return passes
