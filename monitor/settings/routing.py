"""Settings for choosing among the services that are good enough."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat

from monitor.settings.section import Section

_ANY_CASE = BeforeValidator(lambda word: word.lower() if isinstance(word, str) else word)


class Terms(Section):
    """What using a service costs, and how much of it there is."""

    priority: Annotated[Literal["primary", "standby"], _ANY_CASE] = "primary"
    """A standby takes calls only when the primaries that are good enough cannot."""

    price: NonNegativeFloat | None = None
    """In any unit that its group shares. Unset: dearer than those that have one."""

    capacity: PositiveFloat | None = None
    """The calls a second that it can take from all callers together. Unset: any number."""


class RoutingSettings(Section):
    """The `[routing]` table."""

    services: dict[str, Terms] = {}
    """Each named service's `priority`, `price` and `capacity`. One is enough for its group."""

    tolerance: float = Field(default=0.01, ge=0, le=1)
    """A service is good enough unless its trust is surely this far under its group's best."""

    standby_share: float = Field(default=0.01, gt=0, le=0.05)
    """The share of calls that keeps the evidence about a service in reserve fresh."""
