import os
from pathlib import Path

import pytest

from replay.evaluations.routing import evaluate
from replay.evaluations.routing.routers import routers
from tests.servers import require


@pytest.mark.parametrize(
    "methods",
    [
        ("oracle", "haproxy"),
        pytest.param(("transport", "plug-in", "litellm"), marks=pytest.mark.slow),
    ],
)
def test_real_routers_answer_most_requests_and_the_providers_count_what_went_badly(
    methods, monkeypatch
):
    monkeypatch.setenv("PATH", f"{Path(require('haproxy')).parent}{os.pathsep}{os.environ['PATH']}")
    chosen = {name: dict([routers()[name].popitem()]) for name in methods}
    report = evaluate(chosen, seeds=[0], seconds=5, jobs=2)
    rows = {row["method"]: row for row in report.tables["methods"].rows}
    assert rows.keys() == set(methods)
    for method, row in rows.items():
        assert row["lost"].mean < report.facts["requests"] / 2
        assert (row["probes"].mean > 0) == (method == "haproxy")
        assert method == "oracle" or row["bad_attempts"].mean >= 5
