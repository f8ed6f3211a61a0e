"""Traffic with operations, language models, cancellations and a group that runs out."""

import numpy as np
import pandas as pd
import pyarrow as pa

from monitor import TrustMonitor
from monitor.settings import Settings
from tests.engine.alerts.scenes import Scene

EXPORT = 'GET /export/<b>"{id}"'


def _named(scene, group):
    calls = scene.calls.assign(group=group)
    return calls.assign(service=group + "-" + calls["service"].str[1:])


def api(seconds=900):
    """Lookups take 50 ms and exports 3 s. api-0 fails every export, and api-1's callers leave."""
    scene = Scene(seconds, rate=9, services=3, users=3, failures=0).set("operation", "GET /items")
    scene.set("operation", EXPORT, share=0.05)
    scene.calls.loc[scene.calls["operation"] == EXPORT, "response_time"] *= 60
    scene.calls.loc[(scene.calls["operation"] == EXPORT) & scene.among(service="s0"), "status"] = (
        500
    )
    left = scene.among(300, service="s1", share=0.05)
    scene.calls.loc[left, ["status", "response_time"]] = 499, 0.001
    return _named(scene, "api")


def models(seconds=900):
    """Two healthy providers, whose answers take from one second to a minute."""
    scene = Scene(seconds, rate=2, services=2, users=3, failures=0, seed=1).set("operation", "chat")
    calls = scene.calls
    calls["output_tokens"] = scene.random.lognormal(np.log(300), 0.9, len(calls)).round()
    calls["first_token"] = 12 * calls["response_time"]
    calls["response_time"] = calls["first_token"] + 0.02 * calls["output_tokens"]
    return _named(scene, "llm")


def emptied(seconds=900, since=700):
    """The group `pool` has no upstream left."""
    scene = Scene(seconds, services=2, users=3, failures=0, seed=2)
    calls = _named(scene, "pool").assign(no_upstream=False)
    calls.loc[scene.among(since), ["service", "status", "no_upstream"]] = None, 503, True
    return calls


def table(*parts):
    calls = pd.concat(parts or (api(), models(), emptied())).sort_values("time")
    return pa.Table.from_pandas(calls, preserve_index=False)


def watch(*parts, **settings):
    monitor = TrustMonitor(Settings(**settings))
    assert not monitor.observe(table(*parts)).rejections
    return monitor
