"""Settings for Kafka, Redis and the workers."""

from typing import Literal, Self

from pydantic import Field, FilePath, SecretStr, field_validator, model_validator

from monitor.settings.section import Section


class ClusterSettings(Section):
    """The `[cluster]` table."""

    kafka: str | None = None
    """Kafka's bootstrap servers, as `HOST:PORT`, with commas between several."""

    redis: SecretStr | None = None
    """Redis, as `redis://[USER:PASSWORD@]HOST:PORT[/DB]`, or `rediss://` for TLS."""

    topic: str = Field(default="trustmon.calls", pattern=r"^[A-Za-z0-9._-]{1,249}$")
    """The Kafka topic of calls. It is created if it does not exist."""

    namespace: str = Field(default="default", pattern=r"^[A-Za-z0-9_-]{1,100}$")
    """Names this monitor's state. A new namespace reads the topic from its beginning."""

    shards: int | None = Field(default=None, ge=1, le=128)
    """How many engines share the groups. Fixed when a namespace is first used; unset, it is 1."""

    session_timeout: float = Field(default=8.0, ge=1, le=60)
    """Seconds of silence after which a worker's partitions go to the others."""

    kafka_tls: bool | None = None
    """Whether to reach Kafka over TLS. Unset: yes, if there is a user name or a certificate."""

    kafka_ca_file: FilePath | None = None
    """The PEM authorities that may sign Kafka's certificate. Unset: the system's."""

    kafka_certificate_file: FilePath | None = None
    """A PEM file with a client certificate and its key, for mutual TLS."""

    kafka_username: str | None = None
    """The SASL user name."""

    kafka_password: SecretStr | None = None
    """The SASL password."""

    kafka_mechanism: Literal["SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN"] = "SCRAM-SHA-512"
    """The SASL mechanism."""

    @field_validator("kafka")
    @classmethod
    def _check_servers(cls, servers: str | None) -> str | None:
        if servers is None:
            return None
        addresses = [address.strip() for address in servers.split(",")]
        for host, _, port in (address.rpartition(":") for address in addresses):
            if not host or set(host) & set("/@ ") or not port.isdecimal() or int(port) > 65535:
                raise ValueError("write HOST:PORT, with commas between several")
        return ",".join(addresses)

    @model_validator(mode="after")
    def _check_login(self) -> Self:
        if (self.kafka_username is None) != (self.kafka_password is None):
            raise ValueError("set both kafka_username and kafka_password, or neither")
        return self
