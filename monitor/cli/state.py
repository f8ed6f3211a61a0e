"""`trustmon state`: back up, restore and move the state."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.options import Config, Namespace, Redis, State

if TYPE_CHECKING:
    from monitor.settings import Settings
    from monitor.state.store import Store

app = typer.Typer(name="state", help="Back up, restore or move the state.", no_args_is_help=True)

File = Annotated[Path, typer.Argument(help="The backup file, such as backup.zip.")]
Replace = Annotated[bool, typer.Option("--replace", help="Discard the state that is there.")]


@app.command("export")
def export_command(
    file: File,
    state: State = None,
    redis: Redis = None,
    namespace: Namespace = None,
    config: Config = None,
) -> None:
    """Write the state of a folder, or with --redis of a cluster, to a file. It may be running."""
    from monitor.state.backup import export_state

    settings = _settings(config, state, redis, namespace)
    with _stores(settings, state) as stores:
        export_state(stores, file, settings)
    typer.echo(f"Exported to {file} ({file.stat().st_size:,} bytes)")


@app.command("import")
def import_command(
    file: File,
    replace: Replace = False,
    state: State = None,
    redis: Redis = None,
    namespace: Namespace = None,
    config: Config = None,
) -> None:
    """Load a backup into a folder, or with --redis into a cluster. Stop what writes there first."""
    from monitor.state.backup import import_state, read_backup

    settings = _settings(config, state, redis, namespace)
    snapshots = read_backup(file, settings)
    with _stores(settings, state, len(snapshots)) as stores:
        import_state(snapshots, stores, replace)
    typer.echo(f"Imported {file}")


def _settings(
    config: Path | None, state: Path | None, redis: str | None, namespace: str | None
) -> "Settings":
    from monitor.settings import load_settings

    cluster = {"redis": redis, "namespace": namespace}
    settings = load_settings(config, serve={"state": state}, cluster=cluster)
    if state and (redis or namespace):
        raise typer.BadParameter("give either --state, or --redis and --namespace")
    if namespace and not settings.cluster.redis:
        raise typer.BadParameter("a namespace needs --redis")
    return settings


@contextmanager
def _stores(
    settings: "Settings", folder: Path | None, shards: int | None = None
) -> Iterator[list["Store"]]:
    stores: list[Store]
    if settings.cluster.redis and not folder:
        from monitor.state.redis import open_stores

        stores = [*open_stores(settings.cluster, shards)]
    else:
        from monitor.state.sqlite import SqliteStore

        stores = [SqliteStore(settings.serve.state)]
    with ExitStack() as stack:
        yield [stack.enter_context(closing(store)) for store in stores]
