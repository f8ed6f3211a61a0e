"""Settings for the fuzzy terms and rules that label a call."""

from monitor.settings.section import Section


class LabelsSettings(Section):
    """The `[labels]` table."""
