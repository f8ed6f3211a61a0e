from replay.benchmarks.frame import Bench
from replay.benchmarks.inputs import run


def test_every_input_is_timed_with_all_its_calls(tmp_path):
    results = list(run(Bench(tmp_path, "smoke")))
    assert all(result.value > 0 for result in results)
    for name in "columns", "fetch", "OTLP protobuf", "CSV file", "Parquet":
        assert sum(name in result.what for result in results) >= 2
