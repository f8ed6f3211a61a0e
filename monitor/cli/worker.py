"""`trustmon worker`"""

from typing import Annotated

import typer

from monitor.cli.options import Config, Kafka, Namespace, Redis, Topic

app = typer.Typer()

Shards = Annotated[
    int | None, typer.Option(help="How many engines share the groups, in a new namespace.")
]


@app.command()
def worker(
    kafka: Kafka = None,
    redis: Redis = None,
    topic: Topic = None,
    namespace: Namespace = None,
    shards: Shards = None,
    config: Config = None,
) -> None:
    """Learn from the calls in a Kafka topic, with state in Redis. Start more to scale.

    Read the scores with `trustmon serve`, given the same Kafka, Redis, topic and namespace.
    """
    import asyncio
    from contextlib import suppress

    import uvloop

    from monitor.cluster.worker import Worker
    from monitor.runtime.daemon import on_stop_signal, seek_cycles_rarely, start_logging
    from monitor.settings import load_settings

    cluster = {"kafka": kafka, "redis": redis, "topic": topic, "namespace": namespace}
    worker = Worker(load_settings(config, cluster=cluster | {"shards": shards}))
    start_logging()
    seek_cycles_rarely()

    async def run() -> None:
        task = asyncio.create_task(worker.run())
        on_stop_signal(task.cancel)
        with suppress(asyncio.CancelledError):
            await task

    uvloop.run(run())
