"""Settings for when alerts fire and where they go."""

from pydantic import Field, HttpUrl, SecretStr, TypeAdapter, ValidationError, field_validator

from monitor.settings.section import Section


class AlertsSettings(Section):
    """The `[alerts]` table."""

    quiet_days: float = Field(default=30, ge=0.1, le=10_000)
    """The sensitivity: how many days a steady service runs, on average, before chance alone
    raises an alert. Ten times as many costs about one more bad call of evidence."""

    floor: float | None = Field(default=None, gt=0, lt=1)
    """Raise `TrustDrop` for a service whose trust is surely under this, however it got there."""

    stream_timeout: float = Field(default=300, gt=0)
    """Seconds of wall-clock time without any call before `StreamStopped` fires."""

    webhook: SecretStr | None = None
    """A URL that is sent each alert as JSON, when it fires and when it ends."""

    @field_validator("webhook")
    @classmethod
    def _is_a_url(cls, webhook: SecretStr | None) -> SecretStr | None:
        if not webhook:  # an empty variable, as compose files pass on
            return None
        try:
            return SecretStr(str(TypeAdapter(HttpUrl).validate_python(webhook.get_secret_value())))
        except ValidationError:
            raise ValueError("must be an http:// or https:// URL") from None
