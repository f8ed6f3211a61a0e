"""A namespace's state in Redis.

Each shard has three keys under `trustmon:NAMESPACE:SHARD:`. `owner` is the writer's random token,
`log` lists the entries as `ID:CHUNKS`, and `chunks` maps `ID:N` to bytes. An entry's chunks are
written first, with no script, and count only once a script has listed it.
"""

import logging
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any
from uuid import uuid4

import redis
from redis.backoff import NoBackoff
from redis.exceptions import NoPermissionError
from redis.retry import Retry

from monitor.errors import SettingsError, StateError, TrustmonError, UnavailableError
from monitor.settings.cluster import ClusterSettings
from monitor.state.store import Entry, FencedError, GoneError

TIMEOUT = 10.0
_RECENT = 64  # a reader that keeps up is among this many last entries

# A commit takes the owner's token and the id of the entry that it expects to be last. The
# token stops a writer that was replaced, and the id one whose Redis has lost its latest writes.
FENCE = """
local last = redis.call('LINDEX', KEYS[2], -1) or ':'
if redis.call('GET', KEYS[1]) ~= ARGV[1] or last:match('^(.*):') ~= ARGV[2] then return 0 end
"""
_APPEND = """
for n = 0, ARGV[4] - 1 do
  if redis.call('HEXISTS', KEYS[3], ARGV[3] .. ':' .. n) == 0 then return 0 end
end
redis.call('RPUSH', KEYS[2], ARGV[3] .. ':' .. ARGV[4])
while ARGV[5] ~= '' do
  local id, count = redis.call('LINDEX', KEYS[2], 0):match('^(.*):(.*)')
  if id == ARGV[5] or id == ARGV[3] then break end
  for n = 0, count - 1 do redis.call('HDEL', KEYS[3], id .. ':' .. n) end
  redis.call('LPOP', KEYS[2])
end
return 1
"""
# It first deletes the chunks of commits that were cut short, as they may be what fills Redis.
_CLAIM = """
local listed = {}
for _, entry in ipairs(redis.call('LRANGE', KEYS[2], 0, -1)) do
  listed[entry:match('^(.*):')] = true
end
for _, chunk in ipairs(redis.call('HKEYS', KEYS[3])) do
  if not listed[chunk:match('^(.*):')] then redis.call('HDEL', KEYS[3], chunk) end
end
redis.call('SET', KEYS[1], ARGV[1])
"""

_CLUSTER_MODE = (
    "Redis runs in cluster mode, and trustmon commits several keys at once: "
    "use a Redis with one primary, and cluster mode off"
)
# By their words, since releases of the client differ in which of these have a class.
_OF_A_CLUSTER = re.compile(r"(?i)\bslot\b|cluster is down|^(MOVED )?\d+ \S*:\d+$")
_UNMENDABLE = re.compile(r"unknown command|DB index|SELECT is not allowed|WRONGTYPE")

_LOG = logging.getLogger(__name__)


def _translated(error: Exception) -> TrustmonError:
    """Our form of the client's error. None of their messages holds a password."""
    if isinstance(error, redis.AuthenticationError):
        return SettingsError(f"Redis refused the user or password in its URL: {error}")
    if isinstance(error, redis.ResponseError):
        if isinstance(error, NoPermissionError) or "The user executing the script" in str(error):
            return SettingsError(f"Redis's access rules (ACL) refuse trustmon: {error}")
        if _OF_A_CLUSTER.search(str(error)):
            return SettingsError(_CLUSTER_MODE)
        if _UNMENDABLE.search(str(error)):
            return SettingsError(f"this Redis cannot hold trustmon's state: {error}")
    return UnavailableError(f"Redis is unavailable: {error}")


@cache
def _warn_unchecked() -> None:
    _LOG.warning("Redis's access rules forbid INFO, so trustmon cannot check that it never evicts")


class Namespace:
    """One monitor's keys in Redis."""

    def __init__(self, settings: ClusterSettings) -> None:
        if settings.redis is None:
            raise SettingsError("a cluster needs Redis: give --redis redis://HOST:PORT")
        self.name = settings.namespace
        try:
            self.client: Any = redis.Redis.from_url(
                settings.redis.get_secret_value(),
                socket_timeout=TIMEOUT,
                socket_connect_timeout=TIMEOUT,
                retry=Retry(NoBackoff(), 0),
            )
            self.client.connection_pool.make_connection()  # checks the URL's options
        except (ValueError, TypeError, redis.RedisError):  # their messages quote the URL
            raise SettingsError(
                "write Redis's URL as redis://[USER:PASSWORD@]HOST:PORT[/DB], or rediss:// for "
                "TLS, and percent-encode any punctuation in the password"
            ) from None

    def key(self, name: str) -> str:
        return f"trustmon:{self.name}:{name}"

    @contextmanager
    def errors(self) -> Iterator[None]:
        """Turn the client's errors into ours, and have the next command connect anew."""
        try:
            yield
        except (redis.RedisError, OSError) as error:
            # After a failover the address leads to the new primary, and open connections do not.
            self.client.connection_pool.disconnect(inuse_connections=False)
            raise _translated(error) from None

    def check(self) -> None:
        """Raise unless Redis is a single primary that never drops keys that have no expiry."""
        with self.errors():
            try:
                info = self.client.info()
            except NoPermissionError:  # as under the common rule `-@dangerous`
                _warn_unchecked()
                return
            if info.get("role") == "slave":
                raise redis.ReadOnlyError("its address leads to a replica, not the primary")
        if info.get("cluster_enabled"):
            raise SettingsError(_CLUSTER_MODE)
        if info.get("redis_mode") == "sentinel":
            raise SettingsError("this is a Redis Sentinel: give an address of the primary itself")
        policy = info.get("maxmemory_policy", "")
        if info.get("maxmemory") and policy.startswith("allkeys"):
            raise StateError(
                f"Redis has maxmemory-policy {policy}, so it would evict trustmon's state when "
                "full: set it to noeviction, or use another Redis"
            )

    def shards(self) -> int:
        """The number of shards, or 0 if the namespace is unused."""
        with self.errors():
            return int(self.client.get(self.key("shards")) or 0)

    def fix_shards(self, count: int) -> None:
        """Record the number of shards, unless it is recorded as another."""
        with self.errors():
            self.client.set(self.key("shards"), count, nx=True)
        if (stored := self.shards()) not in (0, count):
            raise StateError(
                f"namespace {self.name} has {stored} shard(s), not {count}, and that cannot "
                "change: use a new --namespace"
            )


class RedisStore:
    """One shard's log. The latest writer to claim it fences off the others."""

    def __init__(self, namespace: Namespace, shard: int) -> None:
        self._namespace, self._client = namespace, namespace.client
        self._keys = [namespace.key(f"{shard}:{name}") for name in ("owner", "log", "chunks")]
        _, self._log, self._chunks = self._keys
        self._staged = namespace.key(f"{shard}:staged")  # release 0.1 may have left it
        self._token = uuid4().hex

    def claim(self) -> None:
        self._namespace.check()
        self._token = uuid4().hex
        with self._namespace.errors():
            self._client.unlink(self._staged)
            self._client.eval(_CLAIM, 3, *self._keys, self._token)

    def read(self, after: str | None = None) -> list[Entry]:
        log = self._list(last=_RECENT) if after else {}
        if after not in log:
            log = self._list()
        ids = list(log)
        if after is not None:
            if after not in log:
                raise GoneError(after)
            ids = ids[ids.index(after) + 1 :]
        return [Entry(id_, partial(self._read_chunks, id_, log[id_])) for id_ in ids]

    def append(self, entry: Entry, after: str | None, keep_from: str | None = None) -> None:
        fields: list[str] = []
        with self._namespace.errors():
            for chunk in entry.chunks():
                fields.append(f"{entry.id}:{len(fields)}")
                self._client.hset(self._chunks, fields[-1], chunk)
            arguments = (self._token, after or "", entry.id, len(fields), keep_from or "")
            if not self._client.eval(FENCE + _APPEND, 3, *self._keys, *arguments):
                self._client.hdel(self._chunks, *fields)
                raise FencedError("another worker took the shard, or Redis lost its latest writes")

    def close(self) -> None:
        self._token = uuid4().hex
        self._client.connection_pool.disconnect(inuse_connections=False)

    def _list(self, last: int = 0) -> dict[str, int]:
        """Each entry's number of chunks: for all entries, or for the last few."""
        with self._namespace.errors():
            items = [item.decode().split(":") for item in self._client.lrange(self._log, -last, -1)]
        return {id_: int(count) for id_, count in items}

    def _read_chunks(self, id_: str, count: int) -> Iterator[bytes]:
        for number in range(count):
            with self._namespace.errors():
                chunk = self._client.hget(self._chunks, f"{id_}:{number}")
            if chunk is not None:
                yield chunk
            elif id_ not in self._list():
                raise GoneError(id_)
            else:
                raise StateError(
                    f"{self._chunks} in Redis is incomplete: delete {self._log} to rebuild "
                    "the shard from Kafka"
                )


def open_stores(settings: ClusterSettings, shards: int | None = None) -> list[RedisStore]:
    """The store of each shard of a namespace. Give `shards` to set up a namespace for writing."""
    namespace = Namespace(settings)
    if shards is not None:
        namespace.fix_shards(shards)
    return [RedisStore(namespace, shard) for shard in range(namespace.shards() or 1)]
