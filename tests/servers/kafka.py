"""Apache Kafka in KRaft mode."""

import signal
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor

from tests.servers.process import HOST, Server, free_port
from tests.servers.programs import require

QUIET = "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"
LIGHT_JVM = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]
PROTOCOLS = "CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL"
LOGIN = "org.apache.kafka.common.security.{} required {};"


class Kafka(Server):
    """Listens at `address`.

    With `security` it also takes SASL over TLS at `secure_address`, and TLS with the client
    certificate `identity` at `mutual_address`.
    """

    def __init__(self, directory, port=None, security=None):
        super().__init__(directory, port)
        self.security = security
        self.secure_address = f"{HOST}:{free_port()}"
        self.mutual_address = f"{HOST}:{free_port()}"
        self.identity = self.directory / "identity.pem"
        self._controller = f"{HOST}:{free_port()}"
        self.peers, self.cluster_id = [self], uuid.uuid4().hex

    def command(self):
        java = [require("kafka"), *LIGHT_JVM, QUIET]
        config = self.directory / "server.properties"
        config.write_text("".join(f"{key}={value}\n" for key, value in self._settings().items()))
        if not (self.directory / "data").exists():
            storage = ["kafka.tools.StorageTool", "format", "-c", config, "-t", self.cluster_id]
            if self.security:
                user = f"name={self.security.username},password={self.security.password}"
                storage += ["--add-scram", f"SCRAM-SHA-512=[{user}]"]
            subprocess.run([*java, *storage], check=True, stdout=subprocess.DEVNULL)
        return [*java, "kafka.Kafka", config]

    def _settings(self):
        voters = [f"{node}@{peer._controller}" for node, peer in enumerate(self.peers, start=1)]
        settings = {
            "process.roles": "broker,controller",
            "node.id": self.peers.index(self) + 1,
            "controller.quorum.voters": ",".join(voters),
            "controller.listener.names": "CONTROLLER",
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{self._controller}",
            "log.dirs": self.directory / "data",
            "auto.create.topics.enable": "false",  # as on most real clusters
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": len(voters),
            "min.insync.replicas": len(voters) // 2 + 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "broker.heartbeat.interval.ms": 1000,
            "broker.session.timeout.ms": 4000,  # a killed broker is let back in after this
            "log.cleaner.dedupe.buffer.size": 8 << 20,
            "log.cleaner.backoff.ms": 1000,
            "num.network.threads": 1,
            "num.io.threads": 2,
        }
        if security := self.security:
            self.identity.write_text(security.key.read_text() + security.certificate.read_text())
            user = f'user_{security.username}="{security.password}"'
            listener = "listener.name.sasl_ssl.{}.sasl.jaas.config"
            settings["listeners"] += (
                f",SASL_SSL://{self.secure_address},SSL://{self.mutual_address}"
            )
            settings |= {
                "listener.security.protocol.map": PROTOCOLS,
                "ssl.keystore.type": "PEM",
                "ssl.keystore.location": self.identity,
                "ssl.truststore.type": "PEM",
                "ssl.truststore.location": security.certificate,
                "listener.name.ssl.ssl.client.auth": "required",
                "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
                listener.format("plain"): LOGIN.format("plain.PlainLoginModule", user),
                listener.format("scram-sha-512"): LOGIN.format("scram.ScramLoginModule", ""),
            }
        return settings


class Brokers:
    """A cluster, in which the broker with id N is `members[N - 1]`."""

    def __init__(self, directory, count):
        self.members = [Kafka(directory / str(number)) for number in range(1, count + 1)]
        self.address = ",".join(member.address for member in self.members)
        for member in self.members:
            member.peers, member.cluster_id = self.members, self.members[0].cluster_id

    def start(self):
        with ThreadPoolExecutor() as pool:  # each waits for a quorum
            list(pool.map(Kafka.start, self.members))

    def stop(self, how):
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda member: member.process and member.stop(how), self.members))

    def send_signal(self, number):
        for member in self.members:
            member.process.send_signal(number)

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.stop(signal.SIGKILL)
            raise
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)
