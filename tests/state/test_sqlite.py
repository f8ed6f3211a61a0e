import os
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from monitor.errors import StateError
from monitor.state.sqlite import SqliteStore
from tests.state.store_contract import A, B, StoreContract, entry


class TestSqliteStore(StoreContract):
    @pytest.fixture
    def open_store(self, tmp_path):
        return lambda: SqliteStore(tmp_path / "state")

    def test_a_second_writer_is_refused_and_the_first_goes_on(self, store, open_store):
        store.append(A, None)
        with pytest.raises(StateError, match="another trustmon is using"):
            open_store().claim()
        store.append(B, "a")

    def test_reading_creates_nothing(self, open_store, tmp_path):
        assert open_store().read() == []
        assert not list(tmp_path.iterdir())

    def test_the_file_shrinks_with_the_log(self, store, tmp_path):
        store.append(entry("big", bytes(20 << 20)), None)
        store.append(A, "big", keep_from="a")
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


@pytest.fixture
def killed(tmp_path):
    """A folder as a kill leaves it, with all its commits in the WAL."""
    with closing(SqliteStore(tmp_path / "live")) as store:
        store.claim()
        store.append(entry("0", bytes(9000)), None)
        for number in range(1, 20):
            keep_from = "15" if number == 15 else None
            store.append(entry(str(number), bytes(9000)), str(number - 1), keep_from)
        return shutil.copytree(tmp_path / "live", tmp_path / "killed")


def flip_the_middle(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("state.db-wal", lambda data: data[: len(data) // 2]),
        ("state.db-wal", lambda data: data[:-1]),
        ("state.db-wal", flip_the_middle),
        ("state.db-wal", lambda _: b""),
        ("state.db", lambda _: b""),
    ],
    ids=["halved WAL", "last commit", "damaged WAL", "empty WAL", "empty database"],
)
def test_state_that_holds_less_than_was_written_is_refused_untouched(killed, name, damage):
    (killed / name).write_bytes(damage((killed / name).read_bytes()))
    before = [(killed / each).read_bytes() for each in ("state.db", "state.db-wal")]
    for use in (SqliteStore.claim, SqliteStore.read) * 2:
        with closing(SqliteStore(killed)) as store, pytest.raises(StateError, match="damaged"):
            use(store)
    assert [(killed / each).read_bytes() for each in ("state.db", "state.db-wal")] == before


def test_a_database_that_is_emptied_after_a_clean_stop_is_refused(killed):
    with closing(SqliteStore(killed)) as store:
        store.claim()
    (killed / "state.db").write_bytes(b"")
    with closing(SqliteStore(killed)) as store, pytest.raises(StateError, match="acknowledged"):
        store.claim()


def test_what_is_left_can_be_used_as_the_refusal_says(killed):
    os.truncate(killed / "state.db-wal", (killed / "state.db-wal").stat().st_size - 1)
    with closing(SqliteStore(killed)) as store:
        with pytest.raises(StateError) as refusal:
            store.claim()
        Path(re.search(r"delete (.+) to go on", str(refusal.value))[1]).unlink()
        store.claim()
        assert store.read()[-1].id == "18"


@pytest.mark.parametrize("mark", [b"", bytes(20), b"3"])
def test_a_mark_that_a_power_cut_left_behind_is_no_damage(killed, mark):
    (killed / "state.db-mark").write_bytes(mark)
    with closing(SqliteStore(killed)) as store:
        store.claim()
        assert store.read()[-1].id == "19"


@pytest.mark.parametrize("is_new", [True, False])
def test_the_files_are_the_owner_s_alone_in_a_folder_that_is_not(killed, is_new):
    for file in killed.iterdir():
        file.unlink() if is_new else file.chmod(0o644)
    killed.chmod(0o755)
    with closing(SqliteStore(killed)) as store:
        store.claim()
        store.append(A, None if is_new else "19")
        assert {file.stat().st_mode & 0o777 for file in killed.iterdir()} == {0o600}
