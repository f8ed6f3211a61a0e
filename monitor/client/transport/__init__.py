"""Transports for httpx and httpx2 that choose an endpoint, report the call and fail over.

Neither library is imported here: each request is served with the one that made it.
"""

from monitor.client.transport.endpoints import Endpoint
from monitor.client.transport.transports import AsyncTransport, Transport

__all__ = ["AsyncTransport", "Endpoint", "Transport"]
