"""Requests through a proxy, as varied as real ones: ids in their paths, retries, a long tail."""

import random
import string
from collections.abc import Iterator
from itertools import cycle, islice
from typing import NamedTuple
from uuid import UUID

START = 1_700_000_000
RATE = 500
"""Requests a second."""

_DISTINCT = 250_000  # requests, which then recur: too far apart for any cache to hold them
_POOLS = ("users", "orders", "rates", "search", "carts", "invoices", "media", "reviews")
_SERVERS_A_POOL = 6
_BASE_62 = string.ascii_letters + string.digits
_ROUTES = (
    ("GET", "/v1/{pool}"),
    ("GET", "/v1/{pool}?page={number}&sort=date"),
    ("POST", "/v1/{pool}"),
    ("GET", "/v1/{pool}/{number}"),
    ("GET", "/v1/{pool}/{uuid}"),
    ("PUT", "/v1/{pool}/{number}/items/{uuid}"),
    ("GET", "/v2/{pool}/{hex}/history?since={number}"),
    ("DELETE", "/v2/{pool}/key_{key}"),
    ("GET", "/static/{pool}/{number}.png"),
)
_AGENTS = (
    "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/{}.0.0.0",
    "python-requests/2.{}",
    "okhttp/4.{}.0",
)


class Attempt(NamedTuple):
    server: str
    status: int
    milliseconds: int
    size: int


class Request(NamedTuple):
    end: float
    id: str
    client: str
    agent: str
    method: str
    path: str
    pool: str
    attempts: list[Attempt]


def requests(count: int, seed: int) -> Iterator[Request]:
    """Give requests in the order in which they end. One attempt in 50 fails, and is retried."""
    drawn = cycle(islice(_drawn(random.Random(seed)), _DISTINCT))
    for number, request in enumerate(islice(drawn, count)):
        yield Request(START + number / RATE, *request[1:])


def _drawn(dice: random.Random) -> Iterator[Request]:
    while True:
        pool, (method, route) = dice.randrange(len(_POOLS)), dice.choice(_ROUTES)
        uuid = UUID(int=dice.getrandbits(128), version=4)
        key = "".join(dice.choices(_BASE_62, k=14)) if "{key}" in route else ""
        path = route.format(
            pool=_POOLS[pool], number=dice.getrandbits(24), uuid=uuid, hex=uuid.hex[:24], key=key
        )
        attempts = [_attempt(dice, pool)]
        while attempts[-1].status == 502 and len(attempts) < 3:
            attempts.append(_attempt(dice, pool))
        client = f"198.51.{dice.getrandbits(8)}.{dice.getrandbits(8)}"
        agent = dice.choice(_AGENTS).format(dice.getrandbits(6))
        yield Request(START, str(uuid), client, agent, method, path, _POOLS[pool], attempts)


def _attempt(dice: random.Random, pool: int) -> Attempt:
    server, luck = f"10.0.{pool}.{dice.randrange(_SERVERS_A_POOL)}:8080", dice.random()
    status = 502 if luck < 0.02 else 404 if luck < 0.04 else 200
    return Attempt(server, status, int(dice.lognormvariate(3.5, 1)) + 1, dice.getrandbits(15))
