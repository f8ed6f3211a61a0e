from contextlib import closing

from monitor import TrustMonitor
from monitor.inputs.records import encode_arrow
from monitor.settings import Settings
from monitor.state.backup import export_state, import_state, read_backup
from monitor.state.journal import Journal
from monitor.state.redis import open_stores
from monitor.state.sqlite import SqliteStore
from tests.cluster.rig import some_calls


async def test_state_moves_from_the_embedded_mode_to_a_cluster_and_back(rig, trustmon, tmp_path):
    calls, settings, backup = some_calls(2000), Settings(), tmp_path / "backup.zip"
    with closing(SqliteStore(tmp_path / "first")) as store:
        journal = Journal(store, settings)
        journal.recover()
        journal.monitor.observe(calls[:1000])
        journal.commit()
        export_state([store], backup, settings)
    done = trustmon(
        "state", "import", backup, "--redis", rig.redis.url, "--namespace", rig.namespace
    )
    assert done.returncode == 0, done.stderr

    await rig.create_topic()
    await rig.produce(encode_arrow(calls[1000:]))
    rig.worker()
    await rig.settled(await rig.front(), 2000)
    export_state(open_stores(rig.settings().cluster), backup, settings)

    with closing(SqliteStore(tmp_path / "last")) as store:
        import_state(read_backup(backup, settings), [store], replace=False)
        journal = Journal(store, settings)
        journal.recover()
    unmoved = TrustMonitor()
    unmoved.observe(calls)
    assert journal.monitor.services() == unmoved.services()
