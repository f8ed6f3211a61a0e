from contextlib import closing
from uuid import uuid4

import pytest

from monitor.errors import StateError
from monitor.settings import Settings
from monitor.state.backup import export_state, import_state, read_backup
from monitor.state.journal import Journal
from monitor.state.sqlite import SqliteStore
from tests.state.traffic import START, batch, knowledge

SETTINGS = Settings()


def journal_in(folder, commits=0):
    journal = Journal(SqliteStore(folder), SETTINGS)
    journal.recover()
    for i in range(commits):
        journal.monitor.learn(calls := batch(100, i, start=START + 10 * i))
        journal.commit({"offset": i}, learned=[calls])
    return journal


@pytest.fixture
def backup(tmp_path):
    journal = journal_in(tmp_path / "source", commits=3)
    export_state([journal.store], tmp_path / "backup", SETTINGS)
    journal.store.close()
    return tmp_path / "backup"


def test_the_commands_copy_the_state_of_a_running_writer(trustmon, tmp_path):
    source = journal_in(tmp_path / ".trustmon", commits=3)
    assert trustmon("state", "export", "backup", cwd=tmp_path).returncode == 0
    assert trustmon("state", "import", "backup", "--state", "copy", cwd=tmp_path).returncode == 0
    copy = journal_in(tmp_path / "copy")
    assert knowledge(copy.monitor) == knowledge(source.monitor)
    assert copy.header.position == {"offset": 2}


def test_state_moves_to_a_cluster_and_back(trustmon, backup, redis, tmp_path):
    cluster = ["--redis", redis.url, "--namespace", uuid4().hex]
    for arguments in [
        ("import", backup, *cluster),
        ("export", tmp_path / "second", *cluster),
        ("import", tmp_path / "second", "--state", tmp_path / "back"),
    ]:
        assert trustmon("state", *arguments).stderr == ""
    source, back = journal_in(tmp_path / "source"), journal_in(tmp_path / "back")
    assert knowledge(back.monitor) == knowledge(source.monitor)


def test_an_export_overwrites_an_earlier_backup_and_no_other_file(backup, tmp_path):
    stores = [journal_in(tmp_path / "other", commits=1).store]
    export_state(stores, backup, SETTINGS)
    (calls := tmp_path / "calls.csv").write_text("service\n")
    with pytest.raises(StateError, match="would be overwritten"):
        export_state(stores, calls, SETTINGS)
    assert calls.read_text() == "service\n"


def test_an_import_discards_state_only_when_told_to(backup, tmp_path):
    target = journal_in(tmp_path / "target", commits=1)
    with pytest.raises(StateError, match="--replace"):
        import_state(read_backup(backup, SETTINGS), [target.store], replace=False)
    import_state(read_backup(backup, SETTINGS), [target.store], replace=True)
    target.recover()
    assert target.monitor.totals().accepted == 300


def test_an_import_under_a_running_server_is_refused(backup, tmp_path):
    running = journal_in(tmp_path / "target", commits=1)
    with closing(SqliteStore(tmp_path / "target")) as store, pytest.raises(StateError):
        import_state(read_backup(backup, SETTINGS), [store], replace=True)
    running.commit()


def test_shards_keep_their_order_and_their_number(tmp_path):
    sources = [journal_in(tmp_path / f"source{i}", commits=i).store for i in range(3)]
    export_state(sources, tmp_path / "backup", SETTINGS)
    snapshots = read_backup(tmp_path / "backup", SETTINGS)
    targets = [journal_in(tmp_path / f"target{i}") for i in range(3)]
    with pytest.raises(StateError, match="3 shards and the target 1"):
        import_state(snapshots, [targets[0].store], replace=False)
    import_state(snapshots, [target.store for target in targets], replace=False)
    for target in targets:
        target.recover()
    assert [target.monitor.totals().accepted for target in targets] == [0, 100, 200]


def test_exporting_nothing_keeps_the_previous_backup(backup, tmp_path):
    before = backup.read_bytes()
    with pytest.raises(StateError, match="no state to export"):
        export_state([SqliteStore(tmp_path / "misspelt")], backup, SETTINGS)
    assert backup.read_bytes() == before


@pytest.mark.parametrize("damage", [lambda b: b[:-50], lambda b: b[:99] + b[109:], lambda b: b""])
def test_a_damaged_backup_is_refused(backup, damage):
    backup.write_bytes(damage(backup.read_bytes()))
    with pytest.raises(StateError, match="backup"):
        read_backup(backup, SETTINGS)


def test_a_backup_is_its_owner_s_alone(backup):
    assert backup.stat().st_mode & 0o777 == 0o600
