"""Learn calls in this process."""

from contextlib import AbstractAsyncContextManager

import pyarrow as pa

from monitor import TrustMonitor
from monitor.cli.compiling import announce_compiling
from monitor.inputs.calls import Batch
from monitor.settings import Settings


class EngineSink(AbstractAsyncContextManager["EngineSink"]):
    def __init__(self, settings: Settings) -> None:
        announce_compiling()
        self.monitor = TrustMonitor(settings)

    async def __aexit__(self, *_: object) -> None:
        pass

    async def send(self, calls: pa.RecordBatch) -> None:
        self.monitor.learn(Batch(calls))
