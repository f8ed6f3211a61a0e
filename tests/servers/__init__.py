"""Real servers on loopback, for the tests and for `make stack-up`."""

from tests.servers.kafka import Kafka
from tests.servers.process import Server, free_port, wait_until
from tests.servers.programs import require
from tests.servers.prometheus import Alertmanager, Prometheus
from tests.servers.redis import Redis

__all__ = [
    "Alertmanager",
    "Kafka",
    "Prometheus",
    "Redis",
    "Server",
    "free_port",
    "require",
    "wait_until",
]
