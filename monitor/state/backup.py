"""Copy state between stores and one file, a zip archive with a snapshot of each shard."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO
from uuid import uuid4

from monitor.atomic import replacing
from monitor.errors import StateError
from monitor.settings import Settings
from monitor.state.commits import Commit, Reader, engine_settings
from monitor.state.replica import Replica
from monitor.state.store import CHUNK_BYTES, Entry, Store
from monitor.trust_monitor import TrustMonitor


def export_state(stores: Sequence[Store], path: Path, settings: Settings) -> None:
    """Write each shard's latest commit to a file. Their writers may keep running."""
    if path.is_file() and path.stat().st_size and not _is_backup(path):
        raise StateError(f"{path} is no backup and would be overwritten: choose another name")
    try:
        with replacing(path, mode=0o600) as file, zipfile.ZipFile(file, "w") as archive:
            commits = 0
            for shard, store in enumerate(stores):
                with archive.open(f"shard-{shard}", "w", force_zip64=True) as member:
                    commits += _write_snapshot(store, settings, member)
            if not commits:
                raise StateError(
                    "there is no state to export: check --state, or --redis and --namespace"
                )
    except OSError as error:
        raise StateError(f"cannot write {path}: {error.strerror}") from None


def read_backup(path: Path, settings: Settings) -> list[Entry]:
    """Return the snapshot of each shard, after checking that this version can load them all."""
    with _opened(path) as archive:
        names = [f"shard-{shard}" for shard in range(max(len(archive.namelist()), 1))]
    snapshots = [Entry(uuid4().hex, partial(_chunks, path, name)) for name in names]
    for snapshot in snapshots:
        state = TrustMonitor(settings).engine.state
        Reader(snapshot.chunks()).load_rows(state)
        state.clear()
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
        store.append(snapshot, log[-1].id if log else None, keep_from=snapshot.id)


def _is_backup(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, "shard-0").exists()


def _write_snapshot(store: Store, settings: Settings, file: IO[bytes]) -> int:
    """Write one commit with every row, and return how many commits it stands for."""
    replica = Replica(store, settings)
    replica.load()
    state, held = replica.monitor.engine.state, engine_settings(replica.monitor.settings)
    parts = state.cut(state.rows(whole=True))
    file.writelines(Commit(replica.header, parts=len(parts), settings=held).encode(state, parts))
    state.clear()
    return replica.header.commits


def _chunks(path: Path, name: str) -> Iterator[bytes]:
    with _opened(path) as archive, archive.open(name) as member:
        yield from iter(partial(member.read, CHUNK_BYTES), b"")


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except OSError as error:
        raise StateError(f"cannot read {path}: {error.strerror}") from None
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError):
        raise StateError(f"{path} is not a whole file from `trustmon state export`") from None
