"""Settings for what a good call must achieve."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field, PositiveFloat

from monitor.settings.section import Section


def _as_share(value: Any) -> Any:
    """Contracts state percentages, so 99.9 and "99.9%" are 0.999."""
    if not isinstance(value, str | int | float):
        return value
    try:
        number = float(str(value).strip().removesuffix("%").replace(",", "."))
    except ValueError:
        raise ValueError(f'write a share such as "99.9%" or 0.999, not {value!r}') from None
    return round(number / 100, 12) if number > 1 or "%" in str(value) else number


Target = Annotated[float, Field(gt=0, lt=1), BeforeValidator(_as_share)]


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

    target: Target | None = None
    """The share of calls that a service owes over a period, such as 0.999 or "99.9%"."""

    target_of: Literal["availability", "good_share"] | None = None
    """Whether `target` counts the calls that succeed, or the good ones. Unset: `availability`."""

    operations: dict[str, OperationObjective] = {}
    """An objective for each named operation."""


class ObjectivesSettings(Objective):
    """The `[objectives]` table: the default objective and its exceptions."""

    groups: dict[str, Objective] = {}
    """An objective for each named group."""

    services: dict[str, Objective] = {}
    """An objective for each named service."""
