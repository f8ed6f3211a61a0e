"""`trustmon worker`"""

from typing import Annotated, Any

import typer

from monitor.cli.options import Config, Kafka, Namespace, Redis, Topic
from monitor.cli.systems import require_unix

app = typer.Typer()

Shards = Annotated[
    int | None, typer.Option(help="How many engines share the groups, in a new namespace.")
]
Listen = Annotated[
    str | None,
    typer.Option(
        metavar="HOST:PORT",
        help="Where to serve this worker's own /metrics. Beyond loopback it needs a read token.",
    ),
]


@app.command()
def worker(
    kafka: Kafka = None,
    redis: Redis = None,
    topic: Topic = None,
    namespace: Namespace = None,
    shards: Shards = None,
    listen: Listen = None,
    config: Config = None,
) -> None:
    """Learn from the calls in a Kafka topic, with state in Redis. Start more to scale.

    Read the scores with `trustmon serve`, given the same Kafka, Redis, topic and namespace.
    """
    require_unix("worker")
    import asyncio
    from contextlib import nullcontext, suppress

    import uvloop

    from monitor.cluster.worker import Worker
    from monitor.runtime.daemon import on_stop_signal, seek_cycles_rarely, start_logging
    from monitor.runtime.reloading import Reloader
    from monitor.serve.worker_metrics import exporting
    from monitor.settings import load_settings

    cluster = {"kafka": kafka, "redis": redis, "topic": topic, "namespace": namespace}
    options: dict[str, Any] = {"cluster": cluster | {"shards": shards}, "serve": {"listen": listen}}
    reloader = Reloader(config, lambda: load_settings(config, **options))
    settings = reloader.settings
    worker = Worker(settings)
    start_logging()
    seek_cycles_rarely()

    async def run() -> None:
        async with exporting(settings.serve) if listen else nullcontext():
            task = asyncio.create_task(worker.run())
            reloading = asyncio.create_task(reloader.run(worker.reconfigure))
            task.add_done_callback(lambda _: reloading.cancel())
            on_stop_signal(task.cancel)
            with suppress(asyncio.CancelledError):
                await task

    uvloop.run(run())
