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
    import logging
    import signal
    from contextlib import suppress

    import uvloop

    from monitor.cluster.worker import Worker
    from monitor.settings import load_settings

    cluster = {"kafka": kafka, "redis": redis, "topic": topic, "namespace": namespace}
    worker = Worker(load_settings(config, cluster=cluster | {"shards": shards}))
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("monitor").setLevel(logging.INFO)

    async def run() -> None:
        task = asyncio.create_task(worker.run())
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        with suppress(asyncio.CancelledError):
            await task

    uvloop.run(run())
