from itertools import pairwise
from uuid import uuid4

import pytest

from monitor.errors import SettingsError, StateError, UnavailableError
from monitor.settings.cluster import ClusterSettings
from monitor.state.redis import Namespace, RedisStore, open_stores
from monitor.state.store import Entry, FencedError
from tests.servers import Redis, free_port, wait_until
from tests.servers.failover import ReplicatedRedis
from tests.state.store_contract import A, B, C, StoreContract, held


def store_at(url, namespace="default"):
    return RedisStore(Namespace(ClusterSettings(redis=url, namespace=namespace)), 0)


def writer_at(url, *entries):
    store = store_at(url)
    store.claim()
    store.append(entries[0], None)
    for before, entry in pairwise(entries):
        store.append(entry, before.id)
    return store


@pytest.fixture
def own_redis(tmp_path):
    with Redis(tmp_path) as server:
        yield server


class TestRedisStore(StoreContract):
    @pytest.fixture
    def open_store(self, redis):
        namespace = uuid4().hex
        return lambda: store_at(redis.url, namespace)

    def test_a_claim_fences_off_the_last_writer_at_once(self, store, open_store):
        store.append(A, None)
        open_store().claim()
        for keep_from in (None, "b"):
            with pytest.raises(FencedError):
                store.append(B, "a", keep_from)
        assert held(store) == "a"


def test_a_writer_is_fenced_when_redis_loses_its_latest_writes(own_redis):
    store = writer_at(own_redis.url, A, B)
    own_redis.client().rpop("trustmon:default:0:log")
    with pytest.raises(FencedError):
        store.append(C, "b")


def test_nothing_is_left_of_entries_that_were_dropped_refused_or_cut_short(own_redis):
    def killed():
        yield b"x"
        raise MemoryError

    store, client = writer_at(own_redis.url, A), own_redis.client()
    store.append(B, "a", keep_from="b")
    with pytest.raises(MemoryError):
        store.append(Entry("x", killed), "b")
    store_at(own_redis.url).claim()
    with pytest.raises(FencedError):
        store.append(C, "b")
    assert client.hkeys("trustmon:default:0:chunks") == [b"b:0"]
    assert len(client.keys()) == 3


def test_a_commit_whose_first_chunks_redis_has_lost_is_refused(own_redis):
    def chunks():
        yield b"b"
        own_redis.client().hdel("trustmon:default:0:chunks", "b:0")
        yield b"bb"

    store = writer_at(own_redis.url, A)
    with pytest.raises(FencedError):
        store.append(Entry("b", chunks), "a", keep_from="b")
    assert held(store) == "a"


def test_a_missing_chunk_is_reported_with_its_remedy(own_redis):
    store = writer_at(own_redis.url, A, B)
    own_redis.client().hdel("trustmon:default:0:chunks", "a:0")
    with pytest.raises(StateError, match="rebuild the shard"):
        held(store)


def test_a_restart_is_waited_out(own_redis):
    store = writer_at(own_redis.url, A)
    own_redis.stop()
    with pytest.raises(UnavailableError, match="Redis is unavailable"):
        store.append(B, "a")
    own_redis.start()
    store.append(B, "a")
    assert held(store) == "ab"


def test_a_full_redis_is_retryable_and_harms_nothing(own_redis):
    store = writer_at(own_redis.url, A)
    own_redis.client().config_set("maxmemory", 1)
    for write in (lambda: store.append(B, "a", keep_from="b"), store.claim):
        with pytest.raises(UnavailableError, match="maxmemory"):
            write()
    assert held(store) == "a"


@pytest.mark.parametrize(
    ("limit", "policy", "is_refused"),
    [("1gb", "allkeys-lru", True), ("1gb", "volatile-lru", False), (0, "allkeys-lru", False)],
)
def test_only_a_redis_that_could_evict_our_keys_is_refused(own_redis, limit, policy, is_refused):
    own_redis.client().config_set("maxmemory", limit, "maxmemory-policy", policy)
    if is_refused:
        with pytest.raises(StateError, match=r"allkeys-lru.*noeviction"):
            store_at(own_redis.url).claim()
    else:
        assert held(writer_at(own_redis.url, A)) == "a"


def test_the_number_of_shards_is_fixed_by_the_first_writer(redis):
    settings = ClusterSettings(redis=redis.url, namespace=uuid4().hex)
    assert len(open_stores(settings)) == 1
    assert len(open_stores(settings, 3)) == len(open_stores(settings)) == 3
    with pytest.raises(StateError, match="has 3 shard"):
        open_stores(settings, 2)


def test_tls_and_a_password_are_used_and_checked(tmp_path, security):
    with Redis(tmp_path, security=security) as server:
        assert held(writer_at(server.url, A)) == "a"
        with pytest.raises(SettingsError, match="refused the user or password") as refusal:
            store_at(server.url.replace(security.password, "hunter2")).read()
        assert "hunter2" not in str(refusal.value)
        with pytest.raises(UnavailableError, match="certificate verify failed"):
            store_at(server.url.partition("?")[0]).read()


@pytest.mark.parametrize(
    "url", ["127.0.0.1:1", "redis://:hunter2/x@127.0.0.1:1", "redis://127.0.0.1:1?hunter2=1"]
)
def test_a_malformed_url_is_refused_without_being_quoted(url):
    with pytest.raises(SettingsError, match="write Redis's URL as") as refusal:
        store_at(url)
    assert "hunter2" not in str(refusal.value)


def test_after_a_failover_the_old_primary_s_connections_are_dropped(tmp_path):
    with ReplicatedRedis(tmp_path) as redis:
        store = writer_at(redis.url, A)
        redis.wait_for_replica()
        redis.fail_over()
        with pytest.raises(UnavailableError, match="read only"):
            store.append(B, "a")
        store.append(B, "a")
        assert held(store_at(redis.primary.url)) == "ab"
        with pytest.raises(UnavailableError, match="not the primary"):
            store_at(redis.replica.url).claim()


@pytest.mark.parametrize("rules", [["+@all"], ["+@all", "-info"]])
def test_cluster_mode_is_refused_with_its_reason(tmp_path, rules):
    with Redis(tmp_path, options={"cluster-enabled": "yes", "cluster-port": free_port()}) as server:
        client = server.client()
        client.execute_command("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
        client.execute_command("ACL", "SETUSER", "default", *rules)
        for _ in range(2):  # while the cluster is forming, and once it is up
            with pytest.raises(SettingsError, match="cluster mode"):
                writer_at(server.url, A)
            wait_until(lambda: "Cluster state changed: ok" in server.log.read_text())


def test_an_acl_may_forbid_info_and_any_other_refusal_is_named(own_redis):
    def allow(*rules):
        own_redis.client().execute_command("ACL", "SETUSER", "monitor", "on", ">secret", *rules)

    url = own_redis.url.replace("//", "//monitor:secret@")
    allow("~trustmon:*", "+@all", "-@dangerous")
    store = writer_at(url, A)
    assert held(store) == "a"
    for command in ("rpush", "eval"):  # within the script, and the script itself
        allow(f"-{command}")
        with pytest.raises(SettingsError, match=r"access rules \(ACL\)"):
            store.append(B, "a")


def test_a_database_that_redis_lacks_is_not_waited_for(redis):
    with pytest.raises(SettingsError, match="DB index"):
        store_at(f"{redis.url}/99").claim()
