"""Settings that bound the engine's memory."""

from pydantic import Field

from monitor.settings.section import Section


class LimitsSettings(Section):
    """The `[limits]` table. A full table drops the tenth with the least recent traffic."""

    users: int = Field(default=100_000, ge=10, le=10_000_000)
    """The most users that a shard keeps."""

    services: int = Field(default=100_000, ge=10, le=10_000_000)
    """The most services that a shard keeps, and the most groups."""

    pairs: int = Field(default=2_000_000, ge=10, le=100_000_000)
    """The most pairs of a user and a service whose own history a shard keeps."""

    operations: int = Field(default=100, ge=1, le=10_000)
    """The most operations of a group. Any more are judged together, as `(other)`."""

    routes: int = Field(default=100_000, ge=10, le=10_000_000)
    """The most pairs of a service and an operation that a shard keeps."""

    ids: int = Field(default=1_000_000, ge=10, le=100_000_000)
    """How many of the latest call ids a shard remembers, to count a repeat once."""

    minute_days: int = Field(default=2, ge=1, le=10_000)
    """For how many days history keeps each minute."""

    hour_days: int = Field(default=93, ge=1, le=10_000)
    """For how many days history keeps each hour."""

    history_days: int = Field(default=400, ge=30, le=10_000)
    """For how many days history keeps each day, and the incidents."""

    history_megabytes: float = Field(default=512, ge=1, le=2000)
    """The most that a shard's history may take. Beyond it, the oldest minutes and hours go."""
