"""Report calls and choose services from a Python program, with the standard library alone."""

from monitor.client.call import Call
from monitor.client.client import Client

__all__ = ["Call", "Client"]
