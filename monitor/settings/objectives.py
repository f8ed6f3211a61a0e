"""Settings for what a good call must achieve."""

from pydantic import PositiveFloat

from monitor.settings.section import Section


class Objective(Section):
    """What one call must achieve. An unset value comes from the group, then from the default."""

    response_time: PositiveFloat | None = None
    """The longest good response time, in seconds. Unset: 1 s, or learned for a slow group."""

    throughput: PositiveFloat | None = None
    """The lowest good throughput, in kbit/s. Unset: throughput does not count."""


class ObjectivesSettings(Objective):
    """The `[objectives]` table: the default objective and its exceptions."""

    groups: dict[str, Objective] = {}
    """An objective for each named group."""

    services: dict[str, Objective] = {}
    """An objective for each named service."""
