import sqlite3
from contextlib import closing

import pytest

from monitor.errors import StateError
from monitor.state.sqlite import SqliteStore
from monitor.state.store import Entry
from tests.state.store_contract import A, B, StoreContract


class TestSqliteStore(StoreContract):
    @pytest.fixture
    def open_store(self, tmp_path):
        return lambda: SqliteStore(tmp_path / "state")

    def test_a_second_writer_is_refused_and_the_first_goes_on(self, store, open_store):
        store.replace(A, None)
        with pytest.raises(StateError, match="another trustmon is using"):
            open_store().claim()
        store.append(B, "a")

    def test_reading_creates_nothing(self, open_store, tmp_path):
        assert open_store().read() == []
        assert not list(tmp_path.iterdir())

    def test_the_file_shrinks_with_the_log(self, store, tmp_path):
        store.replace(Entry("big", bytes(20 << 20)), None)
        store.replace(A, "big")
        store.close()
        assert sum(file.stat().st_size for file in (tmp_path / "state").iterdir()) < 1 << 20

    def test_a_newer_layout_is_refused_untouched(self, store, open_store, tmp_path):
        store.close()
        path = tmp_path / "state" / "state.db"
        with closing(sqlite3.connect(path)) as database:
            database.execute("PRAGMA user_version = 2")
        before = path.read_bytes()
        with closing(open_store()) as newer, pytest.raises(StateError, match="newer trustmon"):
            newer.claim()
        assert path.read_bytes() == before

    def test_a_file_that_is_no_database_is_refused_untouched(self, tmp_path):
        (tmp_path / "state.db").write_text("notes " * 100)
        with closing(SqliteStore(tmp_path)) as store, pytest.raises(StateError, match="damaged"):
            store.claim()
        assert (tmp_path / "state.db").read_text() == "notes " * 100
