"""A program whose clients are instrumented by OpenTelemetry: `instrumented.py CLIENT ADDRESS...`.

It exports wherever the environment says. Each client imports only what it needs, as that is slow.
"""

import asyncio
import sys
from contextlib import suppress
from itertools import product

from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

PATIENCE = 1.0


def use_requests(*addresses):
    import requests
    from opentelemetry.instrumentation.requests import RequestsInstrumentor

    RequestsInstrumentor().instrument()
    for address, path in product(addresses, ["rates", "missing", "broken"]):
        with trace.get_tracer("app").start_as_current_span("work"), suppress(OSError):
            requests.get(f"http://me:hunter2@{address}/{path}?key=hunter2")


async def use_httpx(address):
    import httpx
    from opentelemetry.instrumentation.httpx import HTTPXClientInstrumentor

    HTTPXClientInstrumentor().instrument()
    async with httpx.AsyncClient(base_url=f"http://{address}") as client:
        for path in "/users/42?key=hunter2", "/missing", "/broken":
            await client.get(path)
        with suppress(TimeoutError):
            await asyncio.wait_for(client.post("/hang"), PATIENCE)
        with suppress(httpx.ReadTimeout):
            await client.get("/hang", timeout=0.1)


async def use_grpc(address):
    import grpc
    from opentelemetry.instrumentation.grpc import (
        GrpcAioInstrumentorClient,
        GrpcInstrumentorClient,
    )

    GrpcInstrumentorClient().instrument()
    with grpc.insecure_channel(address) as channel:
        for method in "Charge", "Missing", "Broken", "Cancelled":
            with suppress(grpc.RpcError):
                channel.unary_unary(f"/pay.Pay/{method}")(b"")
        with suppress(grpc.RpcError):
            channel.unary_unary("/pay.Pay/Hang")(b"", timeout=0.1)
        list(channel.unary_stream("/pay.Pay/Watch")(b""))
    GrpcAioInstrumentorClient().instrument()
    async with grpc.aio.insecure_channel(address) as channel:
        await channel.unary_unary("/pay.Pay/Refund")(b"")
        await asyncio.sleep(0.1)  # its span ends in a callback


async def use_openai(address):
    import openai
    from opentelemetry.instrumentation.genai.openai import OpenAIInstrumentor

    OpenAIInstrumentor().instrument()
    client = openai.AsyncOpenAI(base_url=f"http://{address}", api_key="none", max_retries=0)

    def chat(model, **options):
        messages = [{"role": "user", "content": "Hello"}]
        return client.chat.completions.create(model=model, messages=messages, **options)

    for model in "plain", "invalid", "limited", "broken":
        with suppress(openai.APIStatusError):
            await chat(model)
    async for _ in await chat("streamed", stream=True, stream_options={"include_usage": True}):
        pass
    with suppress(openai.APITimeoutError):
        await chat("hang", timeout=0.1)
    with suppress(TimeoutError):
        await asyncio.wait_for(chat("linger"), PATIENCE)


if __name__ == "__main__":
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(timeout=120)))
    trace.set_tracer_provider(provider)
    if work := globals()[f"use_{sys.argv[1]}"](*sys.argv[2:]):
        asyncio.run(work)
    provider.shutdown()
