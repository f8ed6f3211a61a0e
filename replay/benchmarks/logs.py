"""`trustmon replay` of a million lines of each access log, against the same calls as JSON."""

import json
import tomllib
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from monitor.errors import TrustmonError
from monitor.inputs.files import FieldReader, FileOptions, scan_calls
from monitor.inputs.records import encode_json_lines
from monitor.inputs.tail.parser import Parser
from monitor.settings import Settings
from replay.benchmarks.frame import Bench, Peer, Result
from replay.benchmarks.telemetry.lines import LINES, write_log
from replay.benchmarks.telemetry.traffic import requests

RULES = """
[[inputs.rules]]
match = { path = "/healthz|/readyz" }
drop = true

[[inputs.rules]]
match = { operation = "GET /static/.*", status = 404 }
outcome = "success"

[[inputs.rules]]
match = { authority = '(?P<app>\\w+)\\.example\\.com' }
group = "{app}"
"""
FEW = 5
"""Lines that `tail` finds at a time in a quiet log."""


def run(bench: Bench) -> Iterator[Result]:
    count = bench.pick(1_000, 1_000_000, 1_000_000)
    logs = [(name, name, "") for name in LINES] + [("Envoy with three rules", "Envoy", RULES)]
    log, plain, config = (bench.folder / name for name in ("log", "calls", "trustmon.toml"))
    bench.command("simulate", "steady")  # compiles the kernels, if need be
    for title, name, rules in logs[: bench.pick(1, 2, len(logs))]:
        config.write_text(rules)
        settings = Settings(**tomllib.loads(rules))
        write_log(log, requests(count, bench.seed), LINES[name])
        calls = _write_calls(log, plain, FieldReader(settings.inputs, FileOptions()))
        peer, own = (_replay(bench, path, config, calls) for path in (plain, log))
        what = f"{title}, {count:,} lines"
        yield Result(what, own, "s", Peer("the same calls as JSON lines", peer), at_most=1.5)
        peer, own = (_trickle(bench, path, settings) for path in (plain, log))
        yield Result(f"{title}, `tail` reads {FEW} lines", own, "s", Peer("as JSON lines", peer))


def _write_calls(log: Path, plain: Path, reader: FieldReader) -> int:
    """Write a log's calls in its order, without the fields that need not be said."""
    count = 0
    with plain.open("wb") as file:
        for batch in scan_calls(log, reader):
            file.write(encode_json_lines(batch.calls.drop_columns(["user", "ok"])))
            count += len(batch.calls)
    return count


def _replay(bench: Bench, path: Path, config: Path, calls: int) -> float:
    done = bench.command("replay", path, "--json", "--config", config)
    if (accepted := json.loads(done.output)["accepted"]) != calls:
        raise TrustmonError(f"only {accepted:,} of {calls:,} calls came through")
    return done.seconds


def _trickle(bench: Bench, path: Path, settings: Settings) -> float:
    """The median seconds from a few new lines to their valid calls."""
    parser = Parser(FieldReader(settings.inputs, FileOptions()), bytes)
    with path.open("rb") as file:
        return bench.time(lambda: parser.read(b"".join(islice(file, FEW)), 1), repeat=101)
