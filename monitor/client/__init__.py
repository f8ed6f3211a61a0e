"""Report calls and choose services from a Python program, with the standard library alone."""

from monitor.client.client import Call, Client

__all__ = ["Call", "Client"]
