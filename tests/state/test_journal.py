import random
from contextlib import closing
from itertools import islice

import pytest

from monitor import TrustMonitor
from monitor.engine.alerts import Alerts
from monitor.engine.core import state as state_module
from monitor.errors import StateError, UnavailableError
from monitor.inputs.validation import validate
from monitor.settings import Settings
from monitor.state import frames, ledger
from monitor.state import journal as journal_module
from monitor.state.journal import Journal
from monitor.state.replica import Replica
from monitor.state.sqlite import SqliteStore
from tests.state.store_contract import contents, entry
from tests.state.traffic import START, batch, calls, knowledge


@pytest.fixture
def store(tmp_path):
    with closing(SqliteStore(tmp_path)) as store:
        yield store


@pytest.fixture
def eager(monkeypatch):
    """Cut and clean the log of a small state as that of a large one is."""
    monkeypatch.setattr(ledger, "MIN_LOG_BYTES", 0)
    monkeypatch.setattr(ledger, "STEP_BYTES", 100)
    monkeypatch.setattr(state_module, "PART_BYTES", 20_000)


def recovered(store, settings=None):
    journal = Journal(store, settings or Settings())
    journal.recover()
    return journal


@pytest.mark.parametrize("seed", range(3))
def test_crashes_compactions_and_the_form_of_commits_change_no_result(store, tmp_path, seed, eager):
    choices = random.Random(seed)
    batches = [batch(choices.randint(1, 200), i, start=START + 20 * i) for i in range(25)]
    unbroken, journal = TrustMonitor(), recovered(store)
    follower = Replica(SqliteStore(tmp_path), Settings())
    for each in batches:
        unbroken.learn(each)
    while (position := journal.header.position.get("next", 0)) < len(batches):
        journal.monitor.learn(batches[position])
        if choices.random() < 0.25:
            journal = recovered(store)
            continue
        learned = [batches[position]] if choices.random() < 0.7 else None
        journal.commit({"next": position + 1}, learned=learned)
        if choices.random() < 0.5:
            follower.apply(follower.fetch())
            assert knowledge(follower.monitor) == knowledge(journal.monitor)
    assert knowledge(recovered(store).monitor) == knowledge(unbroken)


def passing(number):
    """Calls to a few of many services, most of which are never called again."""
    rows = calls(30, number, start=START + 3 * number)
    rows["service"] = [f"{name}-{number // 2}" for name in rows["service"]]
    return validate(rows, Settings().inputs, 2 * START)


@pytest.mark.parametrize("restart_every", [7, 1000])
def test_the_log_follows_the_size_of_the_state_and_a_commit_that_of_its_changes(
    store, tmp_path, eager, monkeypatch, restart_every
):
    monkeypatch.setattr(frames.pa, "Codec", Uncompressed)
    settings = Settings(limits={"services": 150, "pairs": 400})
    journal, follower = recovered(store, settings), Replica(SqliteStore(tmp_path), settings)
    sizes = []
    for number in range(1, 130):
        journal.monitor.learn(passing(number))
        changed = journal.monitor.engine.state.changed_bytes
        journal.commit()
        sizes.append(sum(map(len, store.read()[-1].chunks())))
        assert sizes[-1] < 2 * changed + 150_000  # the tables' layouts, and one more part
        fetched = follower.fetch()
        assert number == 1 or len(fetched) == 1
        follower.apply(fetched)
        if number % restart_every == 0:
            journal = recovered(store, settings)
    whole = journal.monitor.snapshot()
    assert follower.monitor.snapshot() == whole == recovered(store, settings).monitor.snapshot()
    stored = sum(len(data) for _, data in contents(store))
    assert stored == journal.stored_bytes == follower.stored_bytes < sum(sizes) / 3
    assert stored < 5 * len(whole)


class Uncompressed:
    def __init__(self, *_):
        self.compress, self.decompress = bytes, lambda data, _: data


@pytest.mark.parametrize("pace", [2, 9])
def test_a_reader_loads_a_log_whose_start_is_dropped_under_it(store, tmp_path, eager, pace):
    def write(numbers):
        for number in numbers:
            journal.monitor.learn(each := passing(number))
            journal.commit(learned=[each] if number % 3 == 2 else None)

    class Overtaken(SqliteStore):
        def _chunks(self, id, numbers):
            write(islice(later, pace))
            missed.append(id not in [each.id for each in store.read()])
            return super()._chunks(id, numbers)

    settings = Settings(limits={"services": 40})
    journal, later, missed = recovered(store, settings), iter(range(40, 70)), []
    write(range(40))
    reader = Replica(Overtaken(tmp_path), settings)
    reader.load()
    assert any(missed) and reader.monitor.snapshot() == journal.monitor.snapshot()


def test_a_commit_that_failed_can_be_made_again(store, eager, monkeypatch):
    def fail(*_):
        raise UnavailableError("the disk is full")

    journal = recovered(store)
    for number in range(30):
        journal.monitor.learn(passing(number))
        with monkeypatch.context() as full, pytest.raises(UnavailableError):
            full.setattr(store, "append", fail)
            journal.commit()
        journal.commit()
    assert recovered(store).monitor.snapshot() == journal.monitor.snapshot()


def test_many_changed_rows_are_stored_before_an_alert_needs_them(store, monkeypatch):
    monkeypatch.setattr(journal_module, "WAITING_BYTES", 100_000)
    monkeypatch.setattr(journal_module, "BYTES_A_SECOND", 1e15)
    journal = recovered(store)
    for number in range(60):
        journal.monitor.learn(each := passing(number))
        journal.commit(learned=[each])
        assert journal.monitor.engine.state.changed_bytes < 500_000


def test_a_flood_puts_off_the_rows_of_a_changed_alert_only_until_there_is_time(store, monkeypatch):
    monkeypatch.setattr(journal_module, "BYTES_A_SECOND", 0)
    journal = recovered(store)
    journal.commit()
    journal.monitor.learn(wide := batch(4000, services=3000))
    journal.monitor.engine[Alerts].mark_stream(True, 1, 2)
    journal.commit(learned=[wide])
    assert not journal.owes_rows and journal.monitor.engine.state.changed_bytes > 1e6
    monkeypatch.setattr(journal_module, "BYTES_A_SECOND", 1e15)
    assert journal.owes_rows
    journal.commit(learned=[])
    assert not journal.owes_rows and len(recovered(store).monitor.alerts()) == 1


def test_a_log_of_tiny_commits_is_cleaned_too(store):
    journal = recovered(store)
    for _ in range(450):
        journal.commit(learned=[])
    assert len(store.read()) < 300


def test_a_follower_takes_new_settings_from_the_log_and_keeps_its_rows(store):
    journal, follower = recovered(store), Replica(store, Settings())
    journal.monitor.learn(batch(300, services=20))
    journal.commit()
    follower.apply(follower.fetch())
    journal.reconfigure(Settings(objectives={"response_time": 0.12}, limits={"services": 10}))
    for each in (batch(5, start=START + 30), batch(300, start=START + 31, services=40)):
        journal.monitor.learn(each)
        journal.commit(learned=[each])
    follower.apply(follower.fetch())
    assert follower.monitor.settings.objectives.response_time == 0.12
    assert knowledge(follower.monitor) == knowledge(journal.monitor)
    assert len(follower.monitor.services()) <= 10


def test_logged_calls_keep_their_rejections_repeats_and_evictions(store):
    settings = Settings(limits={"services": 10, "pairs": 20, "ids": 50})
    journal, choices = recovered(store, settings), random.Random(0)
    for i in range(30):
        rows = calls(40, i, start=START + 4 * i, services=30)
        rows["id"] = [str(choices.randrange(2)) for _ in range(40)]
        rows["context"] = [{"n": n} for n in range(40)]
        missing = choices.choice([0, 3, 40])
        rows["service"][:missing] = [None] * missing
        learned = validate(rows, settings.inputs, 2 * START)
        journal.monitor.learn(learned)
        journal.commit(learned=None if i % 7 == 3 else [learned])
        if i % 3 == 0:
            before, journal = knowledge(journal.monitor), recovered(store, settings)
            assert knowledge(journal.monitor) == before
    totals = journal.monitor.totals()
    assert totals.duplicates and totals.rejected and totals.evicted["services"]


def test_logged_calls_are_learned_again_under_the_settings_of_their_time(store):
    journal = recovered(store, Settings(objectives={"response_time": 0.12}))
    for each in (batch(10), batch(300, start=START + 1)):
        journal.monitor.learn(each)
        journal.commit(learned=[each])
    good = journal.monitor.users()["good"]
    journal = recovered(store)
    assert journal.monitor.users()["good"] == good
    journal.monitor.learn(later := batch(300, start=START + 40))
    journal.commit(learned=[later])
    assert set(journal.monitor.services()["objective"].to_pylist()) == {1}
    assert knowledge(recovered(store).monitor) == knowledge(journal.monitor)


def test_a_change_of_failure_statuses_takes_effect_after_the_logged_calls(store):
    def lookups(settings, start):
        rows = {"service": "a", "time": [start + n for n in range(2000)], "response_time": 0.1}
        return validate(rows | {"status": [200, 404] * 1000}, settings.inputs, 2 * START)

    journal = recovered(store)
    journal.commit()
    journal.monitor.learn(before := lookups(Settings(), START))
    journal.commit(learned=[before])
    stricter = Settings(inputs={"failure_statuses": ["5xx", 404]})
    journal = recovered(store, stricter)
    journal.monitor.learn(lookups(stricter, START + 2000))
    assert journal.monitor.alerts()["kind"].to_pylist() == []


def test_no_secret_is_stored(store):
    secret = "0123456789abcdef"
    url = f"http://[::1]/{secret}"
    alerts = {"webhook": url, "webhooks": [{"url": url, "routing_key": secret}]}
    settings = Settings(serve={"read_token": secret}, alerts=alerts)
    recovered(store, settings).commit()
    [(_, data)] = contents(store)
    assert b"objectives" in data and secret.encode() not in data and b"webhook" not in data


def test_only_a_commit_with_calls_counts_as_the_last_call(store):
    journal = recovered(store)
    journal.monitor.learn(batch(5))
    journal.commit({"offset": 5})
    first = journal.header
    journal = recovered(store)
    journal.commit()
    assert journal.header.last_call == first.time < journal.header.time
    assert journal.header.position == {"offset": 5}


def test_a_follower_of_an_emptied_store_forgets(store, tmp_path):
    journal, follower = recovered(store), Replica(store, Settings())
    journal.monitor.learn(batch(5))
    journal.commit()
    follower.apply(follower.fetch())
    follower.store = SqliteStore(tmp_path / "empty")
    follower.apply(follower.fetch())
    assert follower.monitor.totals().accepted == 0


def test_a_newer_format_is_refused_untouched(store, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(frames, "FORMAT", frames.FORMAT + 1)
        recovered(store).commit()
    before = contents(store)
    with pytest.raises(StateError, match="upgrade trustmon"):
        recovered(store)
    assert contents(store) == before


def test_any_flipped_bit_or_missing_end_is_noticed(store):
    journal = recovered(store)
    journal.monitor.learn(batch(5))
    journal.commit()
    [(last, data)] = contents(store)
    places = [16, 23, *random.Random(0).sample(range(12, len(data)), 10)]
    flipped = [data[:n] + bytes([data[n] ^ 1]) + data[n + 1 :] for n in places]
    for number, damaged in enumerate([*flipped, data[:-1], data[: data.rindex(b"trustmon")]]):
        store.append(entry(str(number), damaged), last, keep_from=(last := str(number)))
        with pytest.raises(StateError, match="damaged"):
            recovered(store)
