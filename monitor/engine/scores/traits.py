"""Traits: the entries of a call's context that its user or its service shares with others."""

import numpy as np

from monitor.engine.core.kernel import step, subroutine
from monitor.engine.core.keys import join
from monitor.engine.scores.packed_contexts import Contexts, Texts, has_entries, span

USER, SERVICE = range(2)
OWN, PROVIDER, REGION, NETWORK, COUNTRY, GROUP = range(LEVELS := 6)
"""A user or a service is described by itself, and by a trait at each of the other levels."""

_LEVELS = {"provider": PROVIDER, "region": REGION, "network": NETWORK, "country": COUNTRY}
KEYS = {
    f"{prefix}_{name}": (side, level)
    for prefix, side in (("user", USER), ("service", SERVICE))
    for name, level in _LEVELS.items()
} | {name: (SERVICE if level == PROVIDER else USER, level) for name, level in _LEVELS.items()}
"""With no prefix a place is the user's, as a call's latitude is, and a provider the service's."""

_MODULUS = 2**55 - 55


@step
def _digest(data: np.ndarray, start: int, stop: int) -> int:
    """A number for a text, whatever its letter case and whichever of `-._` parts its words."""
    digest = 0
    for position in range(start, stop):
        byte = int(data[position])
        byte = byte + 32 if 65 <= byte <= 90 else 95 if 45 <= byte <= 46 else byte
        digest = (digest * 251 + byte) % _MODULUS
    return digest


_DIGESTS = np.array([_digest(np.frombuffer(key.encode(), np.uint8), 0, len(key)) for key in KEYS])
_PLACES = np.array(list(KEYS.values()))


@step
def _digest_at(texts: Texts, entry: int) -> int:
    start, stop = span(texts, entry)
    return _digest(texts[2], start, stop)


@step
def trait_key(side: int, level: int, name: np.uint64) -> np.uint64:
    return join(np.uint64(side * LEVELS + level), name)


@subroutine
def read(contexts: Contexts, position: int, traits: np.ndarray) -> bool:
    """Write the keys of a call's traits by side and level, or zero. Say whether it has any."""
    starts, stops, keys, labels = contexts
    for side in (USER, SERVICE):
        for level in range(LEVELS):
            traits[side, level] = 0
    if not has_entries(contexts, position):
        return False
    found = False
    for entry in range(starts[position], stops[position]):
        digest = _digest_at(keys, entry)
        for known in range(len(_DIGESTS)):
            if digest == _DIGESTS[known]:
                side, level, found = _PLACES[known, 0], _PLACES[known, 1], True
                traits[side, level] = trait_key(side, level, np.uint64(_digest_at(labels, entry)))
    return found
