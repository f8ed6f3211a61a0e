"""A bounded, seeded sample of recent calls: all that the slow lane ever reads."""

import numpy as np
import pyarrow as pa

from monitor.engine.kernel import kernel, record, uniform
from monitor.engine.model import Model

CAPACITY = 200_000
# A service's first calls are all kept; later ones with a chance that falls to this share.
FIRST_CALLS, LEAST_SHARE = 64, 1 / 16

_SAMPLE = record(
    service="u8", user="u8", time="f8", response_time="f4", throughput="f4", ok="?", good="?"
)


class Samples(Model):
    """Keeps a thinned stream of the judged calls in a ring."""

    fields = {"samples": {"call": _SAMPLE}, "services": {"sampling": record(offered="i8")}}

    def learn(self, calls: np.ndarray, source: pa.RecordBatch) -> None:
        state = self.state
        kept = _choose(calls, state.services["sampling"], state.services["key"], state.users["key"])
        state.tables["samples"].append(kept, state.counts["samples"], CAPACITY)
        state.counts["samples"] += len(kept)

    def table(self) -> pa.Table:
        """The sampled calls of the services that are still known, oldest first."""
        state = self.state
        ring = state.tables["samples"]
        samples = np.roll(ring["call"][: ring.size], -(state.counts["samples"] % CAPACITY))
        services = state.services.find(samples["service"].copy())
        samples, services = samples[services >= 0], services[services >= 0]
        users = state.users.find(samples["user"].copy())
        names = {
            "service": state.services.texts["name"][services],
            "group": state.groups.texts["name"][state.services["group"][services]],
            "user": state.users.texts["name"][users],
        }
        columns = {name: pa.array(values, pa.string()) for name, values in names.items()}
        for name in ("time", "response_time", "throughput", "ok", "good"):
            columns[name] = pa.array(samples[name].copy(), from_pandas=True)
        return pa.table(columns)


@kernel
def _choose(
    calls: np.ndarray, services: np.ndarray, service_keys: np.ndarray, user_keys: np.ndarray
) -> np.ndarray:
    samples = np.zeros(len(calls), _SAMPLE)
    kept = 0
    for call in calls:
        if not (call.succeeded or call.failed):
            continue
        service, key = services[call.service], service_keys[call.service]
        service.offered += 1
        if uniform(key, service.offered) < max(FIRST_CALLS / service.offered, LEAST_SHARE):
            sample = samples[kept]
            sample.service, sample.user, sample.time = key, user_keys[call.user], call.time
            sample.response_time, sample.throughput = call.response_time, call.throughput
            sample.ok, sample.good = call.succeeded, call.good
            kept += 1
    return samples[:kept]
