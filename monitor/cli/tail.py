"""`trustmon tail`."""

import logging
import os
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from monitor.cli.options import Config, Kafka, Topic
from monitor.cli.reading import Columns, Format, TimeFormat, User, file_options
from monitor.cli.systems import require_unix
from monitor.errors import SettingsError, TooLargeError
from monitor.formats import skipped_lines
from monitor.inputs.file_options import WHOLE_FORMATS
from monitor.inputs.remote import DEFAULT_URL, Remote

if TYPE_CHECKING:
    from monitor.inputs.tail.shipper import Send
    from monitor.settings.cluster import ClusterSettings

app = typer.Typer()

_RETRY_SECONDS_ONCE = 5.0


@app.command()
def tail(
    log: Annotated[Path, typer.Argument(help="The log, or - for standard input.")],
    to: Annotated[
        str | None,
        typer.Option(
            metavar="URL",
            help=f"The server, with any token in TRUSTMON_TOKEN. Unset: {DEFAULT_URL}",
        ),
    ] = None,
    kafka: Kafka = None,
    topic: Topic = None,
    position: Annotated[
        Path | None,
        typer.Option(help="Where to save how far it got. Unset: in ~/.local/state/trustmon."),
    ] = None,
    from_end: Annotated[
        bool, typer.Option("--from-end", help="On the first run, skip the lines already there.")
    ] = False,
    once: Annotated[
        bool, typer.Option("--once", help="Stop at the end of the log, or if sending fails.")
    ] = False,
    format: Format = None,
    column: Columns = None,
    user: User = None,
    time_format: TimeFormat = None,
    config: Config = None,
) -> None:
    """Follow an access log, a load test's results or JSON lines, and report its calls.

    It follows rotation, waits out a server that is away, and resumes where it stopped.
    """
    require_unix("tail")
    from monitor.inputs.files.fields import FieldReader
    from monitor.inputs.tail.follower import Follower, follow_pipe
    from monitor.inputs.tail.position import default_path
    from monitor.inputs.tail.shipper import Shipper
    from monitor.settings import load_settings

    if to and kafka:
        raise SettingsError("pass --to or --kafka, not both")
    if format in WHOLE_FORMATS:
        raise SettingsError(f"tail does not follow {format}; use `trustmon replay --to URL`")
    settings = load_settings(config, cluster={"kafka": kafka, "topic": topic})
    cluster = settings.cluster
    remote = Remote(to or DEFAULT_URL) if to or not cluster.kafka else None
    destination = remote.url if remote else f"{cluster.kafka}/{cluster.topic}"
    position = position or default_path(log, destination)
    if str(log) == "-":
        source: Any = follow_pipe(0)
    elif log.is_fifo():
        source = follow_pipe(os.open(log, os.O_RDONLY))
    else:
        source = Follower(log, position, once, from_end)
    reader = FieldReader(settings.inputs, file_options(format, column, user, time_format))
    logging.basicConfig(format="trustmon: %(message)s")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with _to_server(remote) if remote else _to_kafka(cluster) as send:
        shipper = Shipper(reader, send, _RETRY_SECONDS_ONCE if once else inf)
        typer.echo(f"Sending {log} to {destination}", err=True)
        with suppress(KeyboardInterrupt):
            shipper.ship(source)
    late = f", {shipper.late:,} of them late" if shipper.late else ""
    typer.echo(f"Sent {shipper.sent:,} calls{late}; rejected {shipper.rejected:,}.", err=True)
    for line in skipped_lines(shipper.skipped):
        typer.echo(line, err=True)
    if shipper.rejected and not shipper.sent:
        if isinstance(source, Follower):
            typer.echo(f"To read those lines again, delete {position}", err=True)
        raise typer.Exit(1)


@contextmanager
def _to_server(remote: Remote) -> Iterator["Send"]:
    from monitor.inputs.calls import REASONS
    from monitor.inputs.records import ARROW, encode_arrow
    from monitor.inputs.tail.shipper import Delivery

    def send(calls: Any) -> Delivery:
        try:
            receipt = remote.report(encode_arrow(calls), ARROW)
        except TooLargeError:
            if not (half := len(calls) // 2):
                raise
            first, second = send(calls[:half]), send(calls[half:])
            return Delivery(first.refused + second.refused, first.late + second.late)
        # A token that may not speak for this user would otherwise use up the whole log.
        if receipt["rejected"] == len(calls):
            fault = receipt["rejections"][0]
            if fault["reason"] not in REASONS:
                raise SettingsError(f"the server refused the calls: {fault['message']!r}")
        return Delivery(receipt["rejected"], receipt.get("late") or 0)

    yield send


@contextmanager
def _to_kafka(settings: "ClusterSettings") -> Iterator["Send"]:
    import asyncio

    from monitor.cluster.producer import CallProducer
    from monitor.inputs.tail.shipper import Delivery

    async def connect() -> CallProducer:
        return await CallProducer(settings).__aenter__()

    with asyncio.Runner() as runner:
        producer = runner.run(connect())
        try:
            yield lambda calls: runner.run(producer.send(calls)) or Delivery()
        finally:
            runner.run(producer.close())
