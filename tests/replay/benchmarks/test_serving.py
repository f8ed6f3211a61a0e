import pytest

from replay.benchmarks import idle, readers, small_requests
from replay.benchmarks.frame import Bench


@pytest.mark.slow
@pytest.mark.parametrize(("case", "targets"), [(small_requests, 3), (readers, 4), (idle, 1)])
def test_each_target_is_a_ratio(tmp_path, case, targets):
    judged = [result for result in case.run(Bench(tmp_path, "smoke")) if result.met is not None]
    assert [result.ratio > 0 for result in judged] == [True] * targets
