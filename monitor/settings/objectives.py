"""Settings for what a good call must achieve."""

from pydantic import PositiveFloat

from monitor.settings.section import Section


class OperationObjective(Section):
    """What a call of one operation must achieve, whatever its service's own objective is."""

    response_time: PositiveFloat | None = None
    """The longest good response time, in seconds. Unset: 1 s, or learned where calls need more."""

    first_token: PositiveFloat | None = None
    """The longest good wait for a model's first token, in seconds. Unset: the same."""


class Objective(OperationObjective):
    """What one call must achieve. An unset value comes from the group, then from the default."""

    throughput: PositiveFloat | None = None
    """The lowest good throughput, in kbit/s. Unset: throughput does not count."""

    operations: dict[str, OperationObjective] = {}
    """An objective for each named operation."""


class ObjectivesSettings(Objective):
    """The `[objectives]` table: the default objective and its exceptions."""

    groups: dict[str, Objective] = {}
    """An objective for each named group."""

    services: dict[str, Objective] = {}
    """An objective for each named service."""
