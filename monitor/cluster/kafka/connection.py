"""How to reach Kafka, and what its failures mean."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from aiokafka import errors
from aiokafka.conn import collect_hosts, create_conn

from monitor.errors import SettingsError, UnavailableError
from monitor.settings.cluster import ClusterSettings

TIMEOUT = 10.0
_BAD_LOGIN = (
    errors.SaslAuthenticationFailed,
    errors.AuthenticationFailedError,
    errors.UnsupportedSaslMechanismError,
    errors.IllegalSaslStateError,
)
_FORBIDDEN = (
    errors.TopicAuthorizationFailedError,
    errors.GroupAuthorizationFailedError,
    errors.ClusterAuthorizationFailedError,
)
_UNMENDABLE: dict[type[Exception], str] = {
    errors.InvalidSessionTimeoutError: "put cluster.session_timeout between the broker's "
    "group.min.session.timeout.ms and group.max.session.timeout.ms",
    errors.InconsistentGroupProtocolError: "another program is in the group: use a new --namespace",
    errors.InvalidGroupIdError: "use another --namespace",
    errors.InvalidTopicError: "use another --topic",
    errors.MessageSizeTooLargeError: "a record is too large: raise the topic's max.message.bytes",
    errors.RecordListTooLargeError: "a record is too large: raise the topic's segment.bytes",
    errors.InvalidTimestampError: "check this machine's clock, and the topic's message.timestamp.*",
    errors.PolicyViolationError: "see the broker's log for the policy",
    errors.UnsupportedVersionError: "trustmon needs Kafka 2.8 or later",
    errors.UnsupportedForMessageFormatError: "the topic needs the message format of Kafka 0.11",
}

# It logs every retry, dozens a second while Kafka is away. We log each cause once.
logging.getLogger("aiokafka").setLevel(logging.CRITICAL)


def client_options(settings: ClusterSettings) -> dict[str, Any]:
    """The arguments that every aiokafka client takes."""
    if settings.kafka is None:
        raise SettingsError("a cluster needs Kafka: give --kafka HOST:PORT")
    options: dict[str, Any] = {"bootstrap_servers": settings.kafka, "client_id": "trustmon"}
    tls = settings.kafka_tls
    if tls is None:
        tls = any(
            (settings.kafka_username, settings.kafka_ca_file, settings.kafka_certificate_file)
        )
    options["security_protocol"] = "SSL" if tls else "PLAINTEXT"
    if tls:
        options["ssl_context"] = _tls_context(settings)
    if settings.kafka_password is not None:
        options |= {
            "security_protocol": f"SASL_{options['security_protocol']}",
            "sasl_mechanism": settings.kafka_mechanism,
            "sasl_plain_username": settings.kafka_username,
            "sasl_plain_password": settings.kafka_password.get_secret_value(),
        }
    return options


def _tls_context(settings: ClusterSettings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
        if settings.kafka_certificate_file:
            context.load_cert_chain(settings.kafka_certificate_file)
    except OSError as error:
        raise SettingsError(
            "cluster.kafka_ca_file must hold PEM certificates, and cluster.kafka_certificate_file "
            f"a PEM certificate and its key: {error}"
        ) from None
    return context


async def knock(options: dict[str, Any]) -> None:
    """Log in to any bootstrap server, or raise the cause, which aiokafka's clients only log."""
    options = dict(options)
    *others, last = collect_hosts(options.pop("bootstrap_servers"))
    for address in (*others, last):
        try:
            connection = await create_conn(*address[:2], request_timeout_ms=3000, **options)
        except (OSError, errors.KafkaConnectionError):
            if address is last:
                raise
        else:
            connection.close()
            return


@asynccontextmanager
async def kafka_errors(timeout: float | None = TIMEOUT) -> AsyncIterator[None]:  # noqa: ASYNC109
    """Bound a block's time, as aiokafka retries for ever, and turn its errors into ours."""
    try:
        async with asyncio.timeout(timeout):
            yield
    except _BAD_LOGIN as error:
        raise SettingsError(
            f"Kafka refused the login ({type(error).__name__}): check cluster.kafka_username, "
            "kafka_password and kafka_mechanism"
        ) from None
    except _FORBIDDEN as error:
        raise SettingsError(f"Kafka's access rules refuse trustmon: {error}") from None
    except ssl.SSLCertVerificationError as error:
        raise SettingsError(
            f"Kafka's certificate is not trusted ({error.verify_message}): "
            "set cluster.kafka_ca_file"
        ) from None
    except (errors.KafkaError, OSError) as error:
        for kind, advice in _UNMENDABLE.items():
            if kind.__name__ in repr(error):  # aiokafka wraps some in a plain KafkaError
                raise SettingsError(f"Kafka refused trustmon ({kind.__name__}): {advice}") from None
        raise UnavailableError(f"Kafka is unavailable: {str(error) or 'no answer'}") from None
