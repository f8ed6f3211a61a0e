"""Learn calls in this process."""

from contextlib import AbstractAsyncContextManager

import pyarrow as pa

from monitor import TrustMonitor
from monitor.cli.compiling import compile_on_first_run
from monitor.inputs.calls import Batch
from monitor.settings import Settings


class EngineSink(AbstractAsyncContextManager["EngineSink"]):
    def __init__(self, settings: Settings) -> None:
        compile_on_first_run()
        self.monitor = TrustMonitor(settings)

    async def __aexit__(self, *_: object) -> None:
        pass

    async def send(self, calls: pa.RecordBatch) -> None:
        self.monitor.learn(Batch(calls))
