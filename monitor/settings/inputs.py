"""Settings for how telemetry becomes calls."""

from monitor.settings.section import Section


class InputsSettings(Section):
    """The `[inputs]` table."""
