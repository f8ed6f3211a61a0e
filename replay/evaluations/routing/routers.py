"""The routers. Each opens as a function that makes one request, and says if it was answered."""

import asyncio
import logging
import os
import socket
import subprocess
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import AbstractAsyncContextManager, ExitStack, asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import aiohttp

from monitor.client import Client
from monitor.client.transport import AsyncTransport
from replay.benchmarks.frame import Bench
from replay.benchmarks.serving import serving
from replay.evaluations.routing.providers import HOST, Providers, question
from replay.evaluations.scores.failover.world import CALLERS, FAULTS, PROVIDERS
from replay.evaluations.scores.models import grid

TIMEOUT = 1.0
"""For each attempt. It is the objective, so that the peers see a slow answer as a failure."""

Ask = Callable[[int, int], Coroutine[Any, Any, bool]]
Opener = Callable[[Providers], AbstractAsyncContextManager[Ask]]

NEEDS = {"transport": "httpx", "plug-in": "litellm", "litellm": "litellm"}
"""The packages that some methods need. `haproxy` needs that program."""
POOLS = list(FAULTS)


def routers() -> dict[str, dict[str, Opener]]:
    """`processes` is how many separate routers a pool's three callers use."""
    return {
        "oracle": {"": oracle},
        "transport": grid(transport, processes=(1, CALLERS)),
        "plug-in": grid(plug_in, processes=(1,)),
        "litellm": grid(litellm_router, allowed_fails=(0, 2), cooldown=(5, 20)),
        "haproxy": grid(haproxy, errors=(1, 2, 3), rise=(2, 4)),
    }


@asynccontextmanager
async def oracle(providers: Providers) -> AsyncIterator[Ask]:
    """Knows every chance and capacity, but not a request's luck."""
    world = providers.world
    best, order = world.best_picks(), world.bad_chance().argsort(axis=2)

    async def ask(step: int, user: int) -> bool:
        for pick in dict.fromkeys([best[step, user], *order[step, user]]):
            url = providers.urls[world.standing[user, pick]]
            if await _post(session, url, step, user, TIMEOUT):
                return True
        return False

    async with aiohttp.ClientSession() as session:
        yield ask


@asynccontextmanager
async def transport(providers: Providers, processes: int) -> AsyncIterator[Ask]:
    import httpx

    async def ask(step: int, user: int) -> bool:
        http = pools[user // CALLERS][user % processes]
        try:
            response = await http.post("http://pool/chat/completions", json=question(step, user))
        except httpx.TransportError:
            return False
        return response.is_success

    def connect(client: Client, pool: str) -> httpx.AsyncClient:
        endpoints = {f"{pool}-{place}": url for place, url in enumerate(providers.urls)}
        routed = AsyncTransport(client, pool, endpoints, verify=tls, trust_env=False)
        return httpx.AsyncClient(transport=routed, timeout=TIMEOUT)

    with _clients(processes) as clients:
        tls = httpx.create_ssl_context()
        pools = [[connect(client, pool) for client in clients] for pool in POOLS]
        yield ask


@asynccontextmanager
async def plug_in(providers: Providers, processes: int) -> AsyncIterator[Ask]:
    options = {"num_retries": PROVIDERS - 1, "disable_cooldowns": True}
    each = [_router(providers, ordered=False, **options) for _ in range(processes)]
    from monitor.client.litellm import follow

    with _clients(processes) as clients:
        for router, client in zip(each, clients, strict=True):
            follow(router, client)
        yield partial(_complete, each)


@asynccontextmanager
async def litellm_router(
    providers: Providers, allowed_fails: int, cooldown: float
) -> AsyncIterator[Ask]:
    """A failed attempt falls back to the next `order`, so a retry would only repeat it.

    The last provider never cools down, so that a pool is never empty.
    """
    options = {"allowed_fails": allowed_fails, "cooldown_time": cooldown, "num_retries": 0}
    yield partial(_complete, [_router(providers, ordered=True, **options)])


@asynccontextmanager
async def haproxy(providers: Providers, errors: int, rise: int) -> AsyncIterator[Ask]:
    """It probes each provider twice a second, for free, and watches the real answers too.

    The last provider is also a backup with no checks, so that a pool is never empty.
    """
    checks = f"check inter 500ms fall {errors} rise {rise}"
    checks += f" observe layer7 error-limit {errors} on-error mark-down"
    servers = "".join(f" server s{port} {HOST}:{port} {checks}\n" for port in providers.ports)
    servers += f" server spare {HOST}:{providers.ports[-1]} backup\n"
    backends = "".join(
        f"backend pool{pool}\n option httpchk GET /probe/{pool}\n{servers}"
        for pool in range(len(POOLS))
    )
    with socket.create_server((HOST, 0)) as listener, TemporaryDirectory() as folder:
        (file := Path(folder) / "haproxy.cfg").write_text(f"""
            defaults
                mode http
                balance first
                retries {PROVIDERS - 1}
                retry-on all-retryable-errors
                option redispatch 1
                option http-buffer-request
                timeout client 60s
                timeout connect {TIMEOUT:.0f}s
                timeout server {TIMEOUT:.0f}s
                timeout check {TIMEOUT:.0f}s
            frontend edge
                bind fd@{listener.fileno()}
                use_backend %[req.hdr(pool)]\n{backends}""")
        url = f"http://{HOST}:{listener.getsockname()[1]}/v1"
        process = await asyncio.create_subprocess_exec(
            *("haproxy", "-db", "-f", file), pass_fds=[listener.fileno()], stderr=subprocess.DEVNULL
        )
        try:
            async with aiohttp.ClientSession() as session:
                yield lambda step, user: _post(session, url, step, user, 2 * PROVIDERS * TIMEOUT)
        finally:
            process.terminate()
            await process.wait()


async def _post(
    session: aiohttp.ClientSession, url: str, step: int, user: int, wait: float
) -> bool:
    body, pool = question(step, user), {"pool": f"pool{user // CALLERS}"}
    try:
        async with (
            asyncio.timeout(wait),
            session.post(f"{url}/chat/completions", json=body, headers=pool) as response,
        ):
            return bool(await response.read()) and response.ok
    except (aiohttp.ClientError, TimeoutError):
        return False


@contextmanager
def _clients(count: int) -> Iterator[list[Client]]:
    """Clients of a new server with default settings."""
    with ExitStack() as stack:
        bench = Bench(Path(stack.enter_context(TemporaryDirectory())))
        url = stack.enter_context(serving(bench, "state")).url
        yield [stack.enter_context(Client(url, f"caller-{number}")) for number in range(count)]


def _router(providers: Providers, ordered: bool, **options: Any) -> Any:
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # else importing it downloads the prices
    import litellm

    litellm.suppress_debug_info = True
    logging.disable(logging.ERROR)
    deployments = [
        {
            "model_name": pool,
            "model_info": {"id": f"{pool}-{place}"},
            "litellm_params": {"model": "openai/m", "api_base": url, "api_key": "none"}
            | ({"order": place + 1} if ordered else {})
            | ({"cooldown_time": 0} if place == PROVIDERS - 1 else {}),
        }
        for pool in POOLS
        for place, url in enumerate(providers.urls)
    ]
    return litellm.Router(deployments, timeout=TIMEOUT, **options)


async def _complete(routers: list[Any], step: int, user: int) -> bool:
    import openai

    router = routers[user % len(routers)]
    try:
        await router.acompletion(POOLS[user // CALLERS], question(step, user)["messages"])
    except (openai.OpenAIError, ValueError):  # the latter: all deployments are cooling down
        return False
    return True
