"""Settings for when alerts fire and where they go."""

from typing import Self

from pydantic import Field, model_validator

from monitor.errors import SettingsError
from monitor.settings.section import Section
from monitor.settings.webhooks import DEFAULT_RECEIVER, SecretUrl, Webhook, format_of


class AlertsSettings(Section):
    """The `[alerts]` table."""

    quiet_days: float = Field(default=30, ge=0.1, le=10_000)
    """The sensitivity: how many days a steady service runs, on average, before chance alone
    raises an alert. Ten times as many costs about one more bad call of evidence."""

    page_after: float = Field(default=35, ge=0, le=86_400)
    """Trouble that heals within this many seconds never pages: its alert stays a warning."""

    latency_ratio: float = Field(default=2, ge=1.05, le=100)
    """How many times its usual response time a service must take to raise `LatencyShift`."""

    floor: float | None = Field(default=None, gt=0, lt=1)
    """Raise `TrustDrop` for a service whose trust is surely under this, however it got there."""

    stream_timeout: float = Field(default=300, gt=0)
    """Seconds of wall-clock time without any call before `StreamStopped` fires."""

    webhook: SecretUrl = None
    """A URL that is sent each confirmed alert, when it fires, pages and ends."""

    webhooks: list[Webhook] = []
    """Further receivers, each with its own groups, level and format."""

    @property
    def receivers(self) -> list[Webhook]:
        """`webhook` and `webhooks` together."""
        if not self.webhook:
            return self.webhooks
        # A workflow of the user's own may be reading the JSON body. These two cannot be.
        detected = format_of(self.webhook.get_secret_value())
        format = detected if detected in ("slack", "discord") else "json"
        return [Webhook(name=DEFAULT_RECEIVER, url=self.webhook, format=format), *self.webhooks]

    @property
    def receivers_by_name(self) -> dict[str, Webhook]:
        return {receiver.effective_name: receiver for receiver in self.receivers}

    def require_receivers(self) -> None:
        """Refuse a request to notify when no webhook is set."""
        if not self.receivers:
            raise SettingsError("there is no one to notify: set alerts.webhook or alerts.webhooks")

    @model_validator(mode="after")
    def _receivers_differ(self) -> Self:
        names = [receiver.effective_name for receiver in self.receivers]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two webhooks are named {repeated[0]}: give each its own `name`")
        return self
