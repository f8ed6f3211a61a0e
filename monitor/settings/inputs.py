"""Settings for how telemetry becomes calls."""

from typing import Annotated

from pydantic import Field, PositiveFloat

from monitor.settings.section import Section

Status = Annotated[int, Field(ge=0, le=599)] | Annotated[str, Field(pattern=r"^[1-5]xx$")]


class InputsSettings(Section):
    """The `[inputs]` table."""

    failure_statuses: tuple[Status, ...] = ("5xx", 408, 429, 0)
    """The statuses that fail a call with no `ok`. Other 4xx are neither good nor bad."""

    success_statuses: tuple[Status, ...] = ()
    """Statuses that succeed all the same, such as 404 from a cache."""

    max_response_time: PositiveFloat = 900.0
    """Seconds. A longer response time is rejected, as it is probably in milliseconds."""
