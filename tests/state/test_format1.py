"""State that trustmon 0.1.0 stored opens whole. `format1/write.py` wrote the fixtures.

Only the columns that 0.1.0 documented are compared, so that a later release may add others.
"""

import json
import lzma
import shutil
import tarfile
from pathlib import Path
from uuid import uuid4

import msgspec
import pytest
from pytest import approx

from monitor.settings import Settings
from monitor.state.journal import Journal
from monitor.state.redis import open_stores
from monitor.state.replica import Replica
from monitor.state.sqlite import SqliteStore
from tests.delivery.receiver import Receiver
from tests.state.format1.answers import answers, deliver
from tests.state.format1.traffic import END, OWED, RATE, RETIRED, batch, calls

FIXTURES = Path(__file__).parent / "format1"
GOING_ON, HEALING = 300, 1800
"""The seconds for which the troubles go on after the upgrade, and that their alerts get to end."""

EXACT, TIME = {"abs": 0}, {"abs": 0.001}
TRUST, FORECAST, REPUTATION = {"abs": 0.03}, {"abs": 0.1}, {"abs": 0.05}
MEASURE, STORED = {"rel": 0.05}, {"rel": 1e-5}


def columns(names, tolerance=EXACT):
    return dict.fromkeys(names.split(), tolerance)


FORECASTS = columns("trust", FORECAST) | columns("response_time throughput", MEASURE)
TABLES = {  # the columns that name a row, and how close the others must be
    "services": (
        ["service"],
        columns("group calls good failures throttled caller_errors retired objective_learned")
        | columns("last_seen", TIME)
        | columns("trust", TRUST)
        | columns("response_time p50 p90 p99", MEASURE)
        | columns("objective throughput_objective", STORED),
    ),
    "users": (
        ["user"],
        columns("calls good")
        | columns("last_seen", TIME)
        | columns("reputation", REPUTATION)
        | columns("latitude longitude", STORED),
    ),
    "predictions": (["user", "service"], FORECASTS),
    "callers": (
        ["user", "service"],
        FORECASTS
        | columns("calls dissenting degraded refused")
        | columns("last_seen", {"abs": 60})  # a late call no longer counts as happening now
        | columns("shared_trust", TRUST)
        | columns("reputation", REPUTATION),
    ),
    "alerts": (
        ["id"],
        columns("kind subject group severity cause measure user started ended resolution")
        | columns("onset", TIME)
        | columns("before", STORED),
    ),
}
FIGURES = columns("calls callers services alternative") | columns("after", STORED)
"""Of an alert. They may be kept current while it fires."""


def expect_documented_changes(released):
    """A stranger's trust is now the shared one."""
    shared = {row["service"]: row["trust"] for row in released["services"]}
    for row in released["predictions"]:
        if row["user"] == "stranger":
            row["trust"] = shared.get(row["service"], row["trust"])


class Stored:
    """A copy of one fixture, and what 0.1.0 answered about it."""

    def __init__(self, name, new_store):
        self.released = json.loads(lzma.decompress((FIXTURES / f"{name}.json.xz").read_bytes()))
        self.start = self.released["start"]
        expect_documented_changes(self.released)
        self.firing = [alert for alert in self.released["alerts"] if alert["ended"] is None]
        self.past = [alert for alert in self.released["alerts"] if alert["ended"] is not None]
        self.new_store = new_store
        self.journal = None

    def open(self, **settings):
        """Start a writer in place of the last, as a restart does."""
        self.close()
        self.journal = Journal(self.new_store(), Settings(**settings))
        self.journal.recover()
        return self.journal.monitor

    def close(self):
        if self.journal:
            self.journal.store.close()

    def go_on(self):
        """Report the next calls, whose troubles are still the same."""
        return self._report(calls(self.start, END, END + GOING_ON))

    def heal(self, since):
        # A reputation returns with calls rather than with time, so they come faster.
        return self._report(calls(self.start, since, since + HEALING, healed=True, rate=2 * RATE))

    def deliver(self, second):
        deliver(self.journal, clock=lambda: self.start + second)

    def _report(self, rows):
        assert self.journal.monitor.learn(batch(rows)).accepted == len(rows)
        return rows


@pytest.fixture(scope="module")
def imported(trustmon, tmp_path_factory):
    folder = tmp_path_factory.mktemp("imported")
    done = trustmon("state", "import", FIXTURES / "backup.zip", "--state", folder)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(params=["stopped", "killed", "backup", "redis"])
def stored(request, tmp_path):
    name = request.param
    if name == "redis":
        cluster = load_namespace(request.getfixturevalue("redis"))
        copy = Stored(name, lambda: open_stores(cluster)[0])
    else:
        if name == "backup":
            shutil.copytree(request.getfixturevalue("imported"), tmp_path, dirs_exist_ok=True)
        else:
            with tarfile.open(FIXTURES / f"{name}.tar.xz") as archive:
                for member in archive:
                    (tmp_path / member.name).write_bytes(archive.extractfile(member).read())
        copy = Stored(name, lambda: SqliteStore(tmp_path))
    yield copy
    copy.close()


@pytest.fixture
def webhook():
    with Receiver() as receiver:
        yield receiver


def load_namespace(redis):
    """Put the fixture's keys into a namespace of their own, and return its settings."""
    namespace = uuid4().hex
    keys = msgspec.msgpack.decode(lzma.decompress((FIXTURES / "redis.msgpack.xz").read_bytes()))
    with redis.client() as client:
        for name, value in keys.items():
            key = name.replace(":default:", f":{namespace}:")
            if isinstance(value, dict):
                client.hset(key, mapping=value)
            elif isinstance(value, list):
                client.rpush(key, *value)
            else:
                client.set(key, value)
    return Settings(cluster={"redis": redis.url, "namespace": namespace}).cluster


def differences(found, expected, names, tolerances):
    """A line for each row that is missing or extra, and for each value that is too far off."""
    ours, theirs = (
        {" ".join(row[name] for name in names): row for row in rows} for rows in (found, expected)
    )
    lines = [f"{key} is missing" for key in theirs.keys() - ours.keys()]
    lines += [f"{key} is new" for key in ours.keys() - theirs.keys()]
    if len(ours) < len(found):
        lines.append("a row is there twice")
    for key in ours.keys() & theirs.keys():
        for column, tolerance in tolerances.items():
            value, wanted = ours[key][column], theirs[key][column]
            if column == "objective" and theirs[key]["objective_learned"]:
                value = min(value, wanted)  # it goes on learning from the calls in the log
            if value != (approx(wanted, **tolerance) if isinstance(wanted, float) else wanted):
                lines.append(f"{key}: {column} is {value!r}, not {wanted!r}")
    return sorted(lines)


def assert_agree(found, expected, tables=TABLES):
    totals = expected["totals"]
    assert {name: found["totals"][name] for name in totals} == totals
    for table in tables:
        assert differences(found[table], expected[table], *TABLES[table]) == [], table


def assert_past_alerts_stand(monitor, stored):
    ids = {alert["id"] for alert in stored.past}
    found = [alert for alert in monitor.alerts().to_pylist() if alert["id"] in ids]
    names, tolerances = TABLES["alerts"]
    assert differences(found, stored.past, names, tolerances | FIGURES) == []


def ids_of(alerts, like):
    """The ids of the alerts that have the kind and subject of one of some others."""
    wanted = {(alert["kind"], alert["subject"]) for alert in like}
    return sorted(alert["id"] for alert in alerts if (alert["kind"], alert["subject"]) in wanted)


def notices(webhook, about):
    """The ids of the notices that the webhook took about some alerts."""
    ids = {alert["id"] for alert in about}
    return sorted(notice["id"] for notice in webhook.taken if notice["alert"]["id"] in ids)


@pytest.mark.parametrize("table", TABLES)
def test_it_answers_as_the_release_did(stored, table):
    assert_agree(answers(stored.open()), stored.released, [table])


def test_past_alerts_keep_their_figures(stored):
    assert_past_alerts_stand(stored.open(), stored)


def test_history_begins_at_the_upgrade(stored):
    monitor = stored.open()
    before, logged = monitor.totals().accepted, sum(monitor.report()["calls"].to_pylist())
    assert logged < before  # only the calls that the log still held are learned again
    stored.go_on()
    added = sum(monitor.report()["calls"].to_pylist()) - logged
    assert added >= monitor.totals().accepted - before > 0  # some calls weigh more than one


def test_remembered_ids_still_count_as_duplicates(stored):
    monitor, before = stored.open(), stored.released["totals"]
    repeats = [call for call in calls(stored.start, 0, END) if "id" in call]
    receipt = monitor.learn(batch(repeats))
    assert (receipt.accepted, receipt.duplicates) == (0, len(repeats))
    assert monitor.totals().duplicates == before["duplicates"] + len(repeats)


def test_firing_alerts_go_on_under_their_ids_and_end_after_healthy_calls(stored):
    monitor, firing = stored.open(), stored.firing
    known = ids_of(stored.released["alerts"], like=firing)
    assert ids_of(monitor.alerts(firing=True).to_pylist(), like=firing) == ids_of(firing, firing)

    stored.go_on()
    assert ids_of(monitor.alerts(firing=True).to_pylist(), like=firing) == ids_of(firing, firing)
    assert ids_of(monitor.alerts().to_pylist(), like=firing) == known

    stored.heal(END + GOING_ON)
    alerts = monitor.alerts().to_pylist()
    assert monitor.alerts(firing=True).select(["kind", "subject"]).to_pylist() == []
    assert ids_of(alerts, like=firing) == known
    by_id = {alert["id"]: alert for alert in alerts}
    for was in firing:
        alert = by_id[was["id"]]
        assert (alert["started"], alert["resolution"]) == (was["started"], "recovered")
        assert alert["ended"] >= stored.start + END + GOING_ON


def test_firing_alerts_end_when_the_trouble_ended_during_the_upgrade(stored):
    monitor = stored.open()
    stored.heal(END)
    assert {alert["id"]: alert["resolution"] for alert in monitor.alerts().to_pylist()} == {
        alert["id"]: alert["resolution"] or "recovered" for alert in stored.released["alerts"]
    }


@pytest.mark.parametrize("downtime", [10, 30 * 86_400])
def test_only_the_owed_notice_is_sent(stored, webhook, downtime):
    (owed,) = (alert for alert in stored.firing if alert["subject"] == OWED)
    for _ in range(2):
        stored.open(alerts={"webhook": webhook.url})
        stored.deliver(END + downtime)
        assert [notice["id"] for notice in webhook.taken] == [f"{owed['id']}-firing"]


def test_each_firing_alert_is_announced_once_and_resolved_once(stored, webhook):
    webhook.taken += stored.released["notices"]
    of_the_past = notices(webhook, about=stored.past)
    stored.open(alerts={"webhook": webhook.url})
    stored.go_on()
    stored.deliver(END + GOING_ON)
    stored.heal(END + GOING_ON)
    stored.deliver(END + GOING_ON + HEALING)
    assert notices(webhook, about=stored.past) == of_the_past
    assert notices(webhook, about=stored.firing) == sorted(
        f"{alert['id']}-{status}" for alert in stored.firing for status in ("firing", "resolved")
    )


def test_it_is_all_there_after_a_commit_with_no_new_calls(stored):
    stored.open()
    position = stored.journal.header.position
    stored.journal.commit()
    assert_agree(answers(stored.open()), stored.released)
    assert stored.journal.header.position == position


@pytest.mark.parametrize("logged", ["rows", "batches"])
def test_it_is_all_there_after_more_calls_a_commit_and_a_restart(stored, logged):
    monitor = stored.open()
    rows = stored.go_on()
    stored.journal.commit(learned=[batch(rows)] if logged == "batches" else None)
    before = answers(monitor)

    monitor = stored.open()
    assert answers(monitor) == before
    assert monitor.totals().accepted == stored.released["totals"]["accepted"] + len(rows)
    assert_past_alerts_stand(monitor, stored)
    firing = monitor.alerts(firing=True).to_pylist()
    assert ids_of(firing, like=stored.firing) == ids_of(stored.firing, stored.firing)
    assert [row["service"] for row in before["services"] if row["retired"]] == [RETIRED]
    repeats = [call for call in calls(stored.start, 0, 60) if "id" in call]
    assert monitor.learn(batch(repeats)).accepted == 0


@pytest.mark.parametrize("stored", ["redis"], indirect=True)
def test_a_replica_follows_the_log_entry_by_entry_and_on_into_the_new_writers(stored):
    replica = Replica(stored.new_store(), Settings())
    entries = replica.store.read()
    assert len(entries) > 2
    for entry in entries:
        replica.apply([entry])
        answers(replica.monitor)  # a front is asked between entries
    assert_agree(answers(replica.monitor), stored.released)

    monitor = stored.open()
    assert stored.journal.header.position == replica.header.position != {}
    stored.go_on()
    stored.journal.commit()
    replica.apply(replica.fetch())
    assert answers(replica.monitor) == answers(monitor)
    replica.store.close()
