import pytest

from monitor.client import Client, chooser
from monitor.client.reporter import Reporter
from tests.client.providers import Provider
from tests.servers import free_port


@pytest.fixture
def a():
    with Provider("a") as provider:
        yield provider


@pytest.fixture
def b():
    with Provider("b") as provider:
        yield provider


@pytest.fixture
def calls(monkeypatch):
    """What clients report, in place of their queues."""
    reported = []
    monkeypatch.setattr(Reporter, "add", lambda _, call: reported.append(call))
    return reported


@pytest.fixture
def alone(calls, monkeypatch):
    """A client whose server is away, and which keeps to the order that it is given."""
    monkeypatch.setattr(chooser, "NEWCOMERS_SHARE", 0)
    with Client(f"127.0.0.1:{free_port()}") as client:
        yield client
