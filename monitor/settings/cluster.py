"""Settings for Kafka, Redis and the workers."""

from monitor.settings.section import Section


class ClusterSettings(Section):
    """The `[cluster]` table."""
