"""Settings for the slow lane's published methods."""

from monitor.settings.section import Section


class MethodsSettings(Section):
    """The `[methods]` table."""
