"""Which commands run where."""

import sys

from monitor.errors import TrustmonError


def require_unix(command: str) -> None:
    """Refuse a command that needs Unix's signals, files or event loop."""
    if sys.platform == "win32":
        raise TrustmonError(f"`{command}` needs Linux or macOS: on Windows, use WSL or Docker")
