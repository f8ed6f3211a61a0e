"""`trustmon report`, and the period that a replay leads with."""

import csv
import io
import json

import pytest
import requests
from typer.testing import CliRunner

from monitor.cli import build_app
from monitor.errors import InputError, SettingsError
from tests.engine.history.direct import DAY, HOUR, MARCH, assert_agree, between, calls_over
from tests.servers.trustmon import Serve

FORMULA = '=HYPERLINK("x")'


def run(*arguments):
    result = CliRunner().invoke(build_app(), list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.fixture(scope="module")
def calls():
    """A month in which the quickest vendor was down for two days."""
    calls = calls_over(31, 80_000)
    calls.loc[
        between(calls, MARCH + 9 * DAY, MARCH + 11 * DAY).query("service == 's0'").index, "status"
    ] = 503
    return calls.replace({"service": {"s3": FORMULA}})


@pytest.fixture(scope="module")
def file(calls, tmp_path_factory):
    path = tmp_path_factory.mktemp("month") / "calls.parquet"
    calls.sample(frac=1, random_state=0).to_parquet(path)
    return path


def test_a_replayed_months_report_equals_the_figures_of_its_calls(calls, file):
    report = json.loads(
        run("report", file, "--from", "2025-03-01", "--to", "2025-04-01", "--json").stdout
    )
    assert_agree(report["services"], calls, "service", "service")
    (incident,) = report["incidents"]
    assert report["services"][0]["service"] == incident["service"] == "s0"
    assert incident["seconds"] == pytest.approx(2 * DAY, rel=0.01)
    assert (
        json.loads(run("replay", file, "--json").stdout)["report"]["services"] == report["services"]
    )


def test_a_replay_leads_with_the_whole_period_and_labels_the_end(file):
    period, _, end = run("replay", file).stdout.partition("Only the end, as of 2025-03-31")
    assert "1 incident at 1 of 4 services" in period and "2025-03-10 00:0" in period
    assert period.index("s0") < period.index("s1") and "healthy" in end


def test_a_day_in_a_zone_is_that_zones_day(calls, file):
    printed = run(
        "report", file, "--period", "30 March 2025", "--tz", "europe/berlin", "--csv", "-"
    )
    rows = list(csv.DictReader(io.StringIO(printed.stdout)))
    assert (rows[0]["start"], rows[0]["end"]) == (
        "2025-03-30T00:00:00+01:00",
        "2025-03-31T00:00:00+02:00",
    )
    day = between(calls, MARCH + 29 * DAY - HOUR, MARCH + 30 * DAY - 2 * HOUR)
    assert sum(float(row["calls"]) for row in rows) == day["weight"].sum()
    assert f"'{FORMULA}" in [row["service"] for row in rows]


def test_targets_show_and_a_widened_period_is_told(file, tmp_path):
    (config := tmp_path / "t.toml").write_text("[objectives]\ntarget = 95\n")
    done = run("report", file, "--from", "2025-03-02 10:20", "--service", "s*", "--config", config)
    assert "1 of 3 targets missed" in done.stdout and FORMULA not in done.stdout
    assert "covers 2025-03-02 10:00 to" in done.stderr


def test_a_server_gives_what_a_file_does_and_so_does_its_backup(calls, file, tmp_path):
    def report(source, name):
        options = "--period", "2025-03", "--csv", "-", "--html", tmp_path / name
        return run("report", source, *options).stdout, (tmp_path / name).read_text()

    with Serve(tmp_path / "first") as server:
        for start in range(0, len(calls), 20_000):
            body = calls[start : start + 20_000].to_dict("records")
            assert requests.post(f"{server.url}/v1/invocations", json=body, timeout=120).ok
        run("state", "export", tmp_path / "backup", "--state", server.directory / ".trustmon")
    run("state", "import", tmp_path / "backup", "--state", tmp_path / "copy")
    with Serve(tmp_path / "second", "--state", tmp_path / "copy") as server:
        assert report(server.url, "server.html") == report(file, "file.html")


def test_mistakes_are_named_before_anything_is_read_or_written(file):
    for options, error, message in [
        (["--from", "soon"], InputError, "cannot read from"),
        (["--period", "today", "--to", "now"], SettingsError, "not both"),
        (["--json", "--csv", "-"], SettingsError, "only one"),
        (["--html", file], SettingsError, "overwritten"),
    ]:
        with pytest.raises(error, match=message):
            run("report", file, *options)


def test_a_replay_says_when_a_group_has_too_many_operations(tmp_path):
    lines = [f"a,shop,GET /item/x{'abcdefghij'[n % 10]}y,0.1\n" for n in range(100)]
    (path := tmp_path / "calls.csv").write_text(
        "service,group,operation,response_time\n" + "".join(lines)
    )
    (config := tmp_path / "t.toml").write_text("[limits]\noperations = 4\n")
    words = "shop reached its cap on operations (4), so 60 calls"
    assert words in run("replay", path, "--config", config).stdout
    assert "its cap" not in run("replay", path).stdout
