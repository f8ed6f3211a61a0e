"""Servers that a whole test run shares. A test that stops a server starts its own instead."""

import pytest

from tests.servers import Alertmanager, Kafka, Redis
from tests.servers.certificates import Security


@pytest.fixture(scope="session")
def security(tmp_path_factory):
    return Security.create(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="session")
def kafka(tmp_path_factory, security):
    with Kafka(tmp_path_factory.mktemp("kafka"), security=security) as server:
        yield server


@pytest.fixture(scope="session")
def redis(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def alertmanager(tmp_path):
    with Alertmanager(tmp_path / "alertmanager") as server:
        yield server
