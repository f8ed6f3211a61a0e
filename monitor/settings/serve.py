"""Settings for the HTTP server."""

from monitor.settings.section import Section


class ServeSettings(Section):
    """The `[serve]` table."""
