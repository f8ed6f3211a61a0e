"""trustmon: a streaming trust monitor for live service calls."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from monitor.trust_monitor import TrustMonitor

__all__ = ["TrustMonitor"]


def __getattr__(name: str) -> object:
    # On first use, so that the command line and the client start without numba or Arrow.
    if name == "TrustMonitor":
        from monitor.trust_monitor import TrustMonitor

        return TrustMonitor
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
