"""Each input, from its bytes to valid calls, at a small size and a large one."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from google.protobuf.json_format import MessageToJson
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from monitor.client import Client
from monitor.errors import TrustmonError
from monitor.inputs import records
from monitor.inputs.calls import Batch, concat_calls
from monitor.inputs.files import read_calls
from monitor.inputs.validation import validate
from monitor.serve.otlp import PROTOBUF, decode_traces
from monitor.settings.inputs import InputsSettings
from replay.benchmarks.frame import Bench, Peer, Result
from replay.benchmarks.serving import serving
from replay.benchmarks.telemetry import as_export

SETTINGS = InputsSettings()
READ = {"http.request.method", "url.full", "server.address", "server.port"} | {
    f"http.response.{name}" for name in ("status_code", "body.size")
}


def run(bench: Bench) -> Iterator[Result]:
    calls = concat_calls(bench.calls(bench.pick(1_000, 200_000, 1_000_000)).to_batches())
    for size in 500, len(calls):
        yield from _in_memory(bench, calls[:size])
    for size in 50, 512, min(8192, len(calls)):  # a trickle, an SDK's batch, and the collector's
        yield from _spans(bench, calls[:size])
    for size in 500, len(calls):
        yield from _files(bench, calls[:size])
    yield _client(bench, min(len(calls), 20_000))


def _in_memory(bench: Bench, calls: pa.RecordBatch) -> Iterator[Result]:
    lines, now = records.encode_json_lines(calls), time.time()
    singles, arrow = lines.splitlines(), records.encode_arrow(calls)
    ways: dict[str, Callable[[], Batch]] = {
        "columns": lambda: validate(calls, SETTINGS, now),
        "Arrow body": lambda: records.decode_body(arrow, records.ARROW, SETTINGS, now),
        "JSON lines body": lambda: records.decode_body(lines, records.JSON_LINES, SETTINGS, now),
        "fetch of single calls": lambda: records.decode_records(singles, SETTINGS, now).batch,
    }
    for what, decode in ways.items():
        seconds = _each(bench, lambda: len(decode().calls), len(calls))  # noqa: B023
        yield Result(f"{what}, {len(calls):,} calls", len(calls) / seconds, "calls/s")


def _spans(bench: Bench, calls: pa.RecordBatch) -> Iterator[Result]:
    export, count = as_export(calls.to_pylist()), len(calls)
    binary, text = export.SerializeToString(), MessageToJson(export, indent=None).encode()

    def decode(body: bytes, content_type: str) -> int:
        return len(decode_traces(body, content_type, SETTINGS, time.time()).calls)

    floor = Peer(
        "parsing it and reading the attributes", _each(bench, partial(_parse, binary), count)
    )
    seconds = _each(bench, partial(decode, binary, PROTOBUF), count)
    # In a trickle, most of the difference is validation's fixed cost for each request.
    bound = 2 if count >= 512 else None
    yield Result(f"OTLP protobuf, {count:,} spans", seconds, "s", floor, at_most=bound)
    seconds = _each(bench, partial(decode, text, records.JSON), count)
    yield Result(f"OTLP JSON, {count:,} spans", count / seconds, "calls/s")


def _parse(body: bytes) -> int:
    """The least that any receiver does: no naming, no validation and no columns."""
    spans = []
    for origin in ExportTraceServiceRequest.FromString(body).resource_spans:
        resource = {a.key: a.value.string_value for a in origin.resource.attributes}
        for scope in origin.scope_spans:
            for span in scope.spans:
                if span.kind == span.SPAN_KIND_CLIENT:
                    fields = {
                        key: (value := attribute.value).string_value or value.int_value
                        for attribute in span.attributes
                        if (key := attribute.key) in READ
                    }
                    times = span.start_time_unix_nano, span.end_time_unix_nano
                    spans.append((resource, fields, times, span.trace_id, span.span_id))
    return len(spans)


def _files(bench: Bench, calls: pa.RecordBatch) -> Iterator[Result]:
    table = pa.table(calls)
    shuffled = table.take(np.random.default_rng(bench.seed).permutation(len(table)))
    writers: dict[str, Callable[[Path], object]] = {
        "CSV": partial(pa.csv.write_csv, table),
        "CSV out of order": partial(pa.csv.write_csv, shuffled),
        "Parquet": partial(pa.parquet.write_table, table),
        "JSON lines": lambda path: path.write_bytes(records.encode_json_lines(calls)),
    }
    path = bench.folder / "calls"

    def read() -> int:
        with read_calls(path, SETTINGS) as recording:
            return sum(len(batch.calls) for batch in recording)

    for what, write in writers.items():
        write(path)
        rate = len(calls) / _each(bench, read, len(calls))
        yield Result(f"{what} file, {len(calls):,} calls", rate, "calls/s")


def _client(bench: Bench, count: int) -> Result:
    with serving(bench, "client") as server, Client(server.url, "bench") as client:

        def report() -> None:
            for _ in range(count):
                client.report("a", 0.1, status=200)

        seconds = bench.time(report)
        client.flush(120)
        _require_all(client.sent, count)
    return Result("Client.report, in its host's thread", count / seconds, "calls/s")


def _each(bench: Bench, work: Callable[[], int], count: int) -> float:
    """The median seconds of a run, after one that shows that every call comes through."""
    _require_all(work(), count)
    return bench.time(work, bench.pick(1, 3, 5) * (1 if count > 10_000 else 7))


def _require_all(read: int, count: int) -> None:
    if read != count:
        raise TrustmonError(f"only {read:,} of {count:,} calls came through")
