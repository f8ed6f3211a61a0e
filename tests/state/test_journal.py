import random
from contextlib import closing

import pytest

from monitor import TrustMonitor
from monitor.errors import StateError
from monitor.settings import Settings
from monitor.state import commits
from monitor.state import journal as journal_module
from monitor.state.journal import Journal
from monitor.state.replica import Replica
from monitor.state.sqlite import SqliteStore
from monitor.state.store import Entry
from tests.state.traffic import START, batch, knowledge


@pytest.fixture
def store(tmp_path):
    with closing(SqliteStore(tmp_path)) as store:
        yield store


def recovered(store):
    journal = Journal(store, Settings())
    journal.recover()
    return journal


@pytest.mark.parametrize("seed", range(3))
def test_crashes_and_compactions_change_no_result(store, tmp_path, seed):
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
        journal.commit({"next": position + 1}, compact=choices.random() < 0.2)
        if choices.random() < 0.5:
            follower.apply(follower.fetch())
            assert knowledge(follower.monitor) == knowledge(journal.monitor)
    assert knowledge(recovered(store).monitor) == knowledge(unbroken)


def test_stored_size_follows_the_state_and_not_the_age_of_the_stream(store, monkeypatch):
    monkeypatch.setattr(journal_module, "MIN_LOG_BYTES", 0)
    journal, written = recovered(store), 0
    for i in range(150):
        journal.monitor.learn(batch(200, i, start=START + 20 * i))
        journal.commit()
        written += len(store.read()[-1].data)
    stored = sum(len(entry.data) for entry in store.read())
    assert stored == journal.stored_bytes < 3 * len(journal.monitor.snapshot()) < written / 2


def test_a_log_of_tiny_commits_is_compacted_too(store, monkeypatch):
    monkeypatch.setattr(journal_module, "MAX_LOG_ENTRIES", 5)
    journal = recovered(store)
    for _ in range(20):
        journal.commit()
        assert len(store.read()) <= 6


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
        newer.setattr(commits, "FORMAT", commits.FORMAT + 1)
        recovered(store).commit()
    before = store.read()
    with pytest.raises(StateError, match="upgrade trustmon"):
        recovered(store)
    assert store.read() == before


def test_any_flipped_bit_is_noticed(store):
    journal = recovered(store)
    journal.monitor.learn(batch(5))
    journal.commit()
    (entry,) = store.read()
    for place in random.Random(0).sample(range(12, len(entry.data)), 10):
        data = bytearray(entry.data)
        data[place] ^= 1
        store.replace(Entry(entry.id, bytes(data)), entry.id)
        with pytest.raises(StateError, match="damaged"):
            recovered(store)
