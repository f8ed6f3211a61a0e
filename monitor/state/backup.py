"""Copy state between stores and one file, a zip archive with a snapshot of each shard."""

import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from uuid import uuid4

from monitor.atomic import replacing
from monitor.errors import StateError
from monitor.settings import Settings
from monitor.state.commits import Commit
from monitor.state.replica import Replica
from monitor.state.store import Entry, Store
from monitor.trust_monitor import TrustMonitor


def export_state(stores: Sequence[Store], path: Path, settings: Settings) -> None:
    """Write each shard's latest commit to a file. Their writers may keep running."""
    if path.is_file() and path.stat().st_size and not _is_backup(path):
        raise StateError(f"{path} is no backup and would be overwritten: choose another name")
    snapshots = [_snapshot_of(store, settings) for store in stores]
    if not any(snapshot.header.commits for snapshot in snapshots):
        raise StateError("there is no state to export: check --state, or --redis and --namespace")
    try:
        with (
            replacing(path, mode=0o600) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            for shard, snapshot in enumerate(snapshots):
                archive.writestr(f"shard-{shard}", snapshot.encode())
    except OSError as error:
        raise StateError(f"cannot write {path}: {error.strerror}") from None


def read_backup(path: Path, settings: Settings) -> list[Entry]:
    """Return the snapshot of each shard, after checking that this version can load them all."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = [f"shard-{shard}" for shard in range(max(len(archive.namelist()), 1))]
            snapshots = [Entry(uuid4().hex, archive.read(name)) for name in names]
    except OSError as error:
        raise StateError(f"cannot read {path}: {error.strerror}") from None
    except (zipfile.BadZipFile, zlib.error, KeyError):
        raise StateError(f"{path} is not a whole file from `trustmon state export`") from None
    for snapshot in snapshots:
        TrustMonitor(settings).restore(Commit.decode(snapshot.data).rows)
    return snapshots


def import_state(snapshots: Sequence[Entry], stores: Sequence[Store], replace: bool) -> None:
    """Make the snapshots the stores' whole state. Existing state goes only if `replace` is set."""
    if len(snapshots) != len(stores):
        raise StateError(
            f"the backup has {len(snapshots)} shards and the target {len(stores)}, and shards "
            "cannot be merged or split: import it into a cluster with as many"
        )
    if not replace and any(store.read() for store in stores):
        raise StateError("the target already holds state: add --replace to discard it")
    for store in stores:
        store.claim()
    for snapshot, store in zip(snapshots, stores, strict=True):
        log = store.read()
        store.replace(snapshot, log[-1].id if log else None)


def _is_backup(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, "shard-0").exists()


def _snapshot_of(store: Store, settings: Settings) -> Commit:
    replica = Replica(store, settings)
    replica.apply(replica.fetch())
    return Commit.snapshot(replica.header, replica.monitor)
