"""Settings for when alerts fire and where they go."""

from monitor.settings.section import Section


class AlertsSettings(Section):
    """The `[alerts]` table."""
