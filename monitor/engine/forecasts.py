"""What the models expect of a user's next call to a service. Asking changes nothing."""

import math

import numpy as np

from monitor.engine.call import CALL
from monitor.engine.core.directory import FAR, NEAR, Directory, prefetch_keys, row_of
from monitor.engine.core.kernel import loop
from monitor.engine.core.keys import key_at, pair_key_at
from monitor.engine.core.state import State
from monitor.engine.scores.classifier import Classifier
from monitor.engine.scores.context import Context
from monitor.engine.scores.factorization import Factorization
from monitor.engine.tracking import Tracker

COLUMNS = ("trust", "response_time", "throughput")
_AT_ONCE = 4096


class Forecaster:
    """Takes calls that have not been made through the passes that forecast."""

    def __init__(
        self, state: State, *passes: Tracker | Factorization | Classifier | Context
    ) -> None:
        self._passes = passes
        self._read = state.bind(_read, tuple)
        self._look_up = state.bind(
            _look_up,
            lambda: (
                state.users.directory,
                state.services.directory,
                state.pairs.directory,
                state.services["operations"],
            ),
        )

    def forecast(self, users: np.ndarray, services: np.ndarray) -> tuple[np.ndarray, int]:
        """A row for each of `COLUMNS`, and a bit for each that is NaN as no call ever had it.

        Users and services are given by their keys. One user stands for all.
        """
        figures, unknown = np.empty((len(COLUMNS), len(services))), 0
        users, services = np.ascontiguousarray(users), np.ascontiguousarray(services)
        for start in range(0, len(services), _AT_ONCE):
            calls = np.zeros(min(_AT_ONCE, len(services) - start), CALL)
            self._look_up.run(calls, users, services, start)
            for each in self._passes:
                each.predict(calls)
            unknown = self._read.run(calls, figures, start)
        return figures, unknown


@loop
def _look_up(
    users: Directory,
    services: Directory,
    pairs: Directory,
    objectives: np.ndarray,
    calls: np.ndarray,
    user_keys: np.ndarray,
    service_keys: np.ndarray,
    start: int,
) -> None:
    for i, call in enumerate(calls, start):
        far = pair_key_at(user_keys, service_keys, i + FAR)
        prefetch_keys(pairs, far, pair_key_at(user_keys, service_keys, i + NEAR))
        call.user = row_of(users, key_at(user_keys, i))
        call.service = row_of(services, service_keys[i])
        call.pair, call.neighbour = row_of(pairs, pair_key_at(user_keys, service_keys, i)), -1
        call.log_objective = objectives[call.service].log_loosest


@loop
def _read(calls: np.ndarray, figures: np.ndarray, start: int) -> int:
    for i, call in enumerate(calls, start):
        figures[0, i] = call.expected_good
        figures[1, i] = math.exp(np.float64(call.expected_log_response_time))
        figures[2, i] = math.exp(np.float64(call.expected_log_throughput))
    return math.isnan(figures[1, start]) << 1 | math.isnan(figures[2, start]) << 2
