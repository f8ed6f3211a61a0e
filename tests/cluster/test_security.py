import logging
import time

import pytest

from monitor.cluster.worker import Worker
from monitor.errors import SettingsError
from monitor.inputs.validation import validate
from monitor.settings import load_settings
from tests.cluster.rig import Rig, some_calls
from tests.servers import Redis


@pytest.fixture
def login(kafka, security):
    return {
        "kafka": kafka.secure_address,
        "kafka_ca_file": security.certificate,
        "kafka_username": security.username,
        "kafka_password": security.password,
    }


@pytest.mark.parametrize("mechanism", ["SCRAM-SHA-512", "PLAIN"])
async def test_calls_pass_through_tls_and_logins_and_no_password_is_logged_or_stored(
    kafka, security, login, mechanism, tmp_path, caplog
):
    caplog.set_level(logging.INFO)
    cluster = login | {"kafka_mechanism": mechanism}
    with Redis(tmp_path, security=security) as redis:
        async with Rig(kafka, redis) as rig:
            front = await rig.front(cluster=cluster)
            await front.submit(validate(some_calls(100), rig.settings().inputs, time.time()))
            rig.worker(cluster=cluster, alerts={"webhook": "http://127.0.0.1:1/hunter2"})
            await rig.settled(front, 100)
            redis.kill()
            await rig.until(lambda: front.health().problems)
            stored = b"".join(path.read_bytes() for path in tmp_path.rglob("*.aof"))
            assert b"service-1" in stored
            for secret in (security.password, "hunter2"):
                assert secret not in f"{caplog.text}{front.health()}{stored}"


async def test_a_client_certificate_gets_in_where_one_is_demanded(rig, kafka, security):
    cluster = {"kafka": kafka.mutual_address, "kafka_ca_file": security.certificate}
    assert (await rig.front(cluster=cluster)).health().problems
    front = await rig.front(cluster=cluster | {"kafka_certificate_file": kafka.identity})
    assert front.health().problems == []


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"kafka_password": "hunter2"}, "refused the login"),
        ({"kafka_password": "hunter2", "kafka_mechanism": "PLAIN"}, "refused the login"),
        ({"kafka_mechanism": "SCRAM-SHA-256"}, "refused the login"),
        ({"kafka_ca_file": None}, "certificate is not trusted"),
        ({"kafka_ca_file": __file__}, "must hold PEM"),
    ],
)
async def test_a_wrong_login_is_refused_with_its_cause(rig, login, mistake, message, caplog):
    async def start_worker(**tables):
        await Worker(rig.settings(**tables)).run()

    for start in (rig.front, start_worker):
        with pytest.raises(SettingsError, match=message) as refusal:
            await start(cluster=login | mistake)
        assert "hunter2" not in f"{refusal.value}{caplog.text}"


@pytest.mark.parametrize("address", ["kafka://host:9092", "host", "me:hunter2@host:9092", "a:1,"])
def test_a_malformed_address_is_refused_without_being_quoted(address):
    with pytest.raises(SettingsError, match="write HOST:PORT") as refusal:
        load_settings(cluster={"kafka": address})
    assert "hunter2" not in str(refusal.value)
