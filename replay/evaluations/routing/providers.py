"""A world's providers, as servers that speak OpenAI's chat API."""

import asyncio
from typing import Any, Self

import numpy as np
from aiohttp import web

from replay.evaluations.scores.failover.world import (
    CALLERS,
    FAST_FAILURE,
    NO_ANSWER,
    PROVIDERS,
    THROTTLED,
    Quota,
    World,
)

HOST = "127.0.0.1"
LONGEST_HANG = 5.0

_MESSAGE = {"role": "assistant", "content": "Yes."}
_COMPLETION = {
    "id": "1",
    "object": "chat.completion",
    "created": 1,
    "model": "m",
    "choices": [{"index": 0, "message": _MESSAGE, "finish_reason": "stop"}],
    "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
}


def question(step: int, user: int) -> dict[str, Any]:
    """A request's body, from which a provider looks up its fate."""
    return {"model": "m", "messages": [{"role": "user", "content": f"{step} {user}"}]}


class Providers:
    """One port for each place in the true order. A request's user says which pool it is for."""

    def __init__(self, world: World) -> None:
        self.world, self.began, self.probes = world, np.inf, 0
        self.bad = np.zeros((world.steps, len(world.users)), int)
        self.on_primary = np.zeros(self.bad.shape, bool)
        self.ports: list[int] = []
        self._picks, self._quota = world.standing.argsort(axis=1), Quota(world)

    @property
    def urls(self) -> list[str]:
        return [f"http://{HOST}:{port}/v1" for port in self.ports]

    async def __aenter__(self) -> Self:
        app = web.Application()
        app.router.add_post("/v1/chat/completions", self._complete)
        app.router.add_get("/probe/{pool}", self._probe)
        self._runner = web.AppRunner(app, access_log=None, handler_cancellation=True)
        await self._runner.setup()
        for _ in range(PROVIDERS):
            await web.TCPSite(self._runner, HOST, 0).start()
        self.ports = [address[1] for address in self._runner.addresses]
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    async def _complete(self, request: web.Request) -> web.Response:
        place = self._place(request)
        step, user = map(int, (await request.json())["messages"][0]["content"].split())
        status, seconds, pause = self._fate(step, user, place)
        if not self._quota.admits(step, user, self._picks[user, place]):
            status, seconds = THROTTLED, FAST_FAILURE
        self.bad[step, user] += status != 200 or seconds > self.world.recording.objective
        self.on_primary[step, user] |= place == 0
        return await _answer(status, seconds, pause)

    async def _probe(self, request: web.Request) -> web.Response:
        """A health check meets what some caller's request would, and uses up no capacity."""
        self.probes += 1
        since = max(asyncio.get_running_loop().time() - self.began, 0)
        step = min(int(since / self.world.gap), self.world.steps - 1)
        user = int(request.match_info["pool"]) * CALLERS + CALLERS - 1
        return await _answer(*self._fate(step, user, self._place(request)))

    def _place(self, request: web.Request) -> int:
        return self.ports.index(request.get_extra_info("sockname", (HOST, self.ports[-1]))[1])

    def _fate(self, step: int, user: int, place: int) -> tuple[int, float, float]:
        fates = self.world.fates(step, np.array([user]), self._picks[[user], place])
        return int(fates.status[0]), float(fates.seconds[0]), float(fates.retry_after[0])


async def _answer(status: int, seconds: float, pause: float) -> web.Response:
    await asyncio.sleep(min(seconds, LONGEST_HANG))
    if status == 200:
        return web.json_response(_COMPLETION)
    return web.json_response(
        {"error": {"message": "not now"}},
        status=504 if status == NO_ANSWER else status,
        headers={"Retry-After": f"{pause:.0f}"} if pause > 0 else None,
    )
