import random

import pyarrow as pa
import pytest

from monitor.inputs.logs.paths import operations
from monitor.inputs.operations import http_operation

PARTS = [
    *"////.:;@#-_$%7é\n",
    *("users", "v1", "v18.0", "k8s", "12345", "deadbeef" * 2, "AbCdEfGhIjKlMnOpQrSt", "x" * 41),
    *(".png", ":batchGet", "https://", "git+ssh://", "10.0.0.1:80", "9" * 1020),
]


@pytest.mark.parametrize("count", [10, 20_000])
def test_a_column_of_paths_is_named_as_each_path_is_alone(count):
    dice = random.Random(count)
    paths = ["".join(dice.choices(PARTS, k=dice.randrange(1, 9))) for _ in range(count)]
    methods = dice.choices(["GET", "post", None], k=count)
    named = operations(pa.array(methods), pa.array([f"{path}?id=7" for path in paths]))
    assert named.to_pylist() == list(map(http_operation, methods, paths))


def test_a_request_with_no_path_has_no_operation():
    assert operations(None, pa.array([None, "/a/7"])).to_pylist() == [None, "/a/{id}"]
