"""Settings for the HTTP server."""

from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from monitor.settings.section import Section
from monitor.settings.webhooks import http_url

Secret = Annotated[SecretStr, Field(min_length=16)]


class Reporter(Section):
    """A token that may report calls only as some users."""

    token: Secret
    """The token, of 16 characters or more."""

    user: str | None = Field(default=None, min_length=1)
    """The one user that it reports as. Its calls that name no user get this one."""

    pattern: str | None = Field(default=None, min_length=1)
    """The users that it reports as, for a collector: a shell pattern such as `*@eu-west-1`."""

    @model_validator(mode="after")
    def _is_tied_one_way(self) -> Self:
        if (self.user is None) == (self.pattern is None):
            raise ValueError("give either `user` or `pattern`")
        return self


class ServeSettings(Section):
    """The `[serve]` table. Once any token is set, every route but the probes needs one."""

    listen: str = "127.0.0.1:9480"
    """Where to listen, as HOST:PORT; port 0 picks a free one. Beyond loopback it needs a token."""

    agent_listen: str | None = None
    """Where to answer HAProxy's agent checks, as HOST:PORT. Beyond loopback it needs a token."""

    public_url: str | None = None
    """Where people open the page, for the links in notices. Unset: made from `listen`."""

    state: Path = Path(".trustmon")
    """The folder in which the embedded mode keeps its state."""

    read_token: Secret | None = None
    """The token for queries, the metrics and the page, of 16 characters or more."""

    report_token: Secret | None = None
    """The token for reporting calls as any user and for retiring services."""

    reporters: list[Reporter] = []
    """Tokens that report only as one user, or as a pattern of them."""

    max_body_bytes: int = Field(default=64 << 20, ge=1024)
    """The largest request body, after decompression."""

    max_waiting_calls: int = Field(default=1_000_000, ge=1)
    """How many calls may wait for a commit before senders are told to slow down."""

    max_series: int = Field(default=40_000, ge=0)
    """The most series that `/metrics` spends on services, users and pairs that have no alert."""

    @property
    def address(self) -> tuple[str, int]:
        return split_address(self.listen)

    @property
    def has_tokens(self) -> bool:
        return bool(self.read_token or self.report_token or self.reporters)

    @field_validator("listen", "agent_listen")
    @classmethod
    def _is_address(cls, listen: str | None) -> str | None:
        if listen is not None:
            split_address(listen)
        return listen

    @field_validator("public_url")
    @classmethod
    def _is_public_url(cls, url: str | None) -> str | None:
        if not url:
            return None
        parts = urlsplit(url := http_url(url))
        if "@" in parts.netloc or parts.query or parts.fragment:
            raise ValueError("must hold no password, query or fragment: it goes into every notice")
        return url.rstrip("/?#")

    @model_validator(mode="after")
    def _tokens_differ(self) -> Self:
        tokens = [self.read_token, self.report_token, *(each.token for each in self.reporters)]
        given = [token for token in tokens if token]
        if len(set(given)) < len(given):
            raise ValueError("each token must differ from the others")
        return self


def is_loopback(host: str | None) -> bool:
    """Tell whether a host can only be this machine, without asking DNS."""
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False


def split_address(listen: str) -> tuple[str, int]:
    parts = urlsplit(f"//{listen}")
    if not parts.hostname or parts.port is None or parts.netloc != listen:
        raise ValueError("write it as HOST:PORT, such as 127.0.0.1:9480 or [::1]:9480")
    return parts.hostname, parts.port
