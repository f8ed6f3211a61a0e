"""`trustmon serve`."""

from functools import partial
from typing import Annotated

import typer

from monitor.cli.options import Config, Kafka, Namespace, Redis, State, Topic
from monitor.cli.systems import require_unix

app = typer.Typer()

Listen = Annotated[
    str | None,
    typer.Option(
        metavar="HOST:PORT",
        help="Where to listen. Beyond loopback it needs tokens.",
        show_default="127.0.0.1:9480",
    ),
]
AgentListen = Annotated[
    str | None, typer.Option(metavar="HOST:PORT", help="Where to answer HAProxy's agent checks.")
]


@app.command()
def serve(
    listen: Listen = None,
    agent_listen: AgentListen = None,
    state: State = None,
    kafka: Kafka = None,
    redis: Redis = None,
    topic: Topic = None,
    namespace: Namespace = None,
    config: Config = None,
) -> None:
    """Take calls over HTTP, and serve the scores, the metrics and the page.

    Alone, it learns in this process and keeps its state in a folder.
    With --kafka and --redis it is the front of a cluster of `trustmon worker`.
    """
    require_unix("serve")
    from monitor.runtime.daemon import leaving_out_unused, share_the_heap
    from monitor.runtime.reloading import Reloader
    from monitor.settings import load_settings

    share_the_heap()
    load = partial(
        load_settings,
        config,
        serve={"listen": listen, "agent_listen": agent_listen, "state": state},
        cluster={"kafka": kafka, "redis": redis, "topic": topic, "namespace": namespace},
    )
    reloader = Reloader(config, load)
    settings = reloader.settings
    if state and settings.cluster.kafka:
        raise typer.BadParameter("a cluster keeps its state in Redis", param_hint="--state")
    if (topic or namespace) and not settings.cluster.kafka:
        raise typer.BadParameter("a topic or a namespace needs --kafka and --redis")

    with leaving_out_unused():
        from monitor.serve.server import run

        run(reloader)
