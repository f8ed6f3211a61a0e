"""A cluster of real processes, with three shards and two fronts, and the ways to hurt it."""

import asyncio
import itertools
import os
import random
import shutil
import signal
import time
from contextlib import ExitStack, contextmanager, suppress

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError

from monitor.cluster.producer import PARTITIONS
from monitor.settings.cluster import ClusterSettings
from monitor.state.commits import Reader
from monitor.state.redis import open_stores
from monitor.state.store import GoneError
from tests.cluster.processes import WorkerProcess
from tests.cluster.traffic import Traffic
from tests.servers import wait_until
from tests.servers.failover import ReplicatedRedis
from tests.servers.kafka import Brokers
from tests.servers.trustmon import Serve

SHARDS = 3
SESSION = 3
TOPIC = "trustmon.calls"


@contextmanager
def paused(server):
    server.process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        server.process.send_signal(signal.SIGCONT)


class Victim(ExitStack):
    def __init__(self, directory, seed, program):
        super().__init__()
        self.dice, self.workers = random.Random(seed), []
        self._seed, self._directory, self._program = seed, directory, program
        self._numbers = itertools.count()

    def start(self, workers, brokers):
        self.kafka = self.enter_context(Brokers(self._directory / "kafka", brokers))
        self.redis = self.enter_context(ReplicatedRedis(self._directory / "redis"))
        self._options = ["--kafka", self.kafka.address, "--redis", self.redis.url]
        for _ in range(workers):
            self._launch_worker()
        fronts = (Serve(self._directory / f"front-{n}", *self._options) for n in range(2))
        self.fronts = [self.enter_context(front) for front in fronts]
        urls = [front.url for front in self.fronts]
        self.traffic = Traffic(self._seed, self.kafka.address, TOPIC, urls)
        self.traffic.start()
        self.callback(self.traffic.finish)
        self.wait_for_learning()

    def wait_for_learning(self):
        """Until every shard has committed calls anew."""
        since = time.time()

        def has_learned():
            if not self.traffic.is_alive():
                raise RuntimeError("the traffic has ended")
            for worker in self.workers:
                if worker.process.poll() is not None:
                    raise RuntimeError(f"a worker ended:\n{worker.log.read_text()[-3000:]}")
            headers = self._headers()
            return len(headers) == SHARDS and all(header.last_call > since for header in headers)

        wait_until(has_learned, 240)

    def outcome(self):
        """Once all is learned: each front's services, status and report."""
        self.traffic.finish()
        time.sleep(2)  # fronts look at Kafka once a second

        def answers():
            statuses = [front.get("/v1/status") for front in self.fronts]
            services = [front.get("/v1/services")["services"] for front in self.fronts]
            is_settled = not any(status["lag"] or status["stale"] for status in statuses)
            reports = [front.get("/v1/report")["services"] for front in self.fronts]
            return is_settled and (services, statuses, reports)

        return wait_until(answers, 240)

    def _headers(self):
        stores = open_stores(ClusterSettings(redis=self.redis.primary.url))
        while True:
            with suppress(GoneError):
                return [Reader(e.chunks()).commit.header for s in stores for e in s.read()[-1:]]

    def _launch_worker(self):
        directory = self._directory / f"worker-{next(self._numbers)}"
        worker = WorkerProcess(directory, *self._options, "--shards", SHARDS, program=self._program)
        worker.launch(env=os.environ | {"TRUSTMON_CLUSTER_SESSION_TIMEOUT": str(SESSION)})
        self.callback(worker.kill)
        self.workers.append(worker)
        return worker

    def _take_worker(self):
        """Any worker, which will not be the last."""
        if len(self.workers) == 1:
            self.add_worker()
        return self.workers.pop(self.dice.randrange(len(self.workers)))

    def add_worker(self):
        if len(self.workers) == 3:
            self.stop_worker()
        worker = self._launch_worker()
        wait_until(lambda: "partitions" in worker.log.read_text())

    def stop_worker(self):
        assert self._take_worker().stop() == 0

    def kill_worker(self):
        self._take_worker().kill()

    def pause_worker(self):
        """Past its session timeout, until the others have taken its shards."""
        worker = self._take_worker()
        with paused(worker):
            self.wait_for_learning()
        self.workers.append(worker)

    def wake_zombie(self):
        """A replaced worker wakes up without Kafka, so it has the last word if Redis lets it."""
        zombie = self._take_worker()
        self.wait_for_learning()  # it may have only just joined
        with paused(zombie):
            self.wait_for_learning()
            self.wait_for_learning()
            while self.workers:
                self.workers.pop().kill()
            self.kafka.send_signal(signal.SIGSTOP)
            heads, log = self._headers(), zombie.log.read_text()

        def has_tried_to_write():
            return "reloading" in zombie.log.read_text()[len(log) :] or self._headers() != heads

        with suppress(TimeoutError):  # caught in a rebalance, it has no shard to write to
            wait_until(has_tried_to_write, 20)
        zombie.kill()
        self.kafka.send_signal(signal.SIGCONT)
        self.add_worker()

    def rewind_group(self):
        """As when an idle group's offsets expire: all is decoded and sent again."""

        async def rewind():
            options = {"bootstrap_servers": self.kafka.address, "enable_auto_commit": False}
            async with AIOKafkaConsumer(TOPIC, group_id="trustmon.default", **options) as member:
                await member.getone()
                await member.commit({TopicPartition(TOPIC, n): 0 for n in range(PARTITIONS)})

        while self.workers:
            assert self.workers.pop().stop() == 0
        asyncio.run(rewind())
        self.add_worker()

    def kill_front(self):
        front = self.dice.choice(self.fronts)
        front.kill()
        front.start()

    def kill_redis(self):
        self._restart(self.redis.primary, signal.SIGKILL, "redis")

    def roll_redis_back(self):
        redis = self.redis.primary
        files, copy = redis.directory / "appendonlydir", self._directory / "backup"
        with paused(redis):
            shutil.copytree(files, copy)
        self.wait_for_learning()
        redis.kill()
        shutil.rmtree(files)
        copy.rename(files)
        redis.start()

    def empty_redis(self):
        redis = self.redis.primary
        redis.kill()
        shutil.rmtree(redis.directory / "appendonlydir")
        redis.start()

    def fail_redis_over(self):
        """To a replica that lacks the latest commits, while connections to the old one stay up."""
        self.redis.wait_for_replica()
        self.redis.replica.client().replicaof("NO", "ONE")
        self.wait_for_learning()
        self.redis.fail_over()

    def kill_leader(self):
        """The broker that leads a partition of shards or of calls. Learning goes on without it."""

        async def partitions():
            admin = AIOKafkaAdminClient(bootstrap_servers=self.kafka.address)
            try:
                await admin.start()
                topics = await admin.describe_topics([TOPIC, "trustmon.default.shards"])
            except KafkaError:
                return []
            finally:
                await admin.close()
            found = [partition for topic in topics for partition in topic["partitions"]]
            return all(len(p["isr"]) == len(self.kafka.members) for p in found) and found

        in_sync = wait_until(lambda: asyncio.run(partitions()))
        leader = self.kafka.members[self.dice.choice(in_sync)["leader"] - 1]
        leader.kill()
        self.wait_for_learning()
        self.wait_for_learning()
        leader.start()

    def kill_kafka(self):
        self._restart(self.kafka, signal.SIGKILL, "kafka")

    def restart_kafka(self):
        self._restart(self.kafka, signal.SIGTERM, "kafka")

    def _restart(self, server, how, name):
        server.stop(how)
        for front in self.fronts:
            wait_until(lambda front=front: name in str(front.get("/v1/status")["problems"]))
            assert front.get("/v1/status")["stale"]
            assert not front.is_ready()
        server.start()
