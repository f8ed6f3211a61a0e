import random
import string
import uuid

import pytest

from monitor.inputs.calls import MAX_NAME_BYTES
from monitor.inputs.operations import http_operation, route_operation


@pytest.mark.parametrize(
    "path",
    [
        "/",
        "/-/ready",
        "/.well-known/openid-configuration",
        "/v1/chat/completions",
        "/v2beta1/oauth2/k8s/s3",
        "/v18.0/feed",
        "/api/getTransactionByBlockHashAndIndex",
        "/static/app.min.js",
        "/v1/documents:batchGet",
        "/grpc.health.v1.Health/Check",
        "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
    ],
)
def test_names_stay(path):
    assert http_operation("GET", path) == f"GET {path}"


@pytest.mark.parametrize(
    ("target", "path"),
    [
        ("/users/42/orders/ord_9f3k2/", "/users/{id}/orders/{id}"),
        ("/reports/2026-03-14.csv", "/reports/{id}.csv"),
        ("/users/ann@example.com", "/users/{id}"),
        ("/search/caf%C3%A9", "/search/{id}"),
        ("/jobs/42:cancel", "/jobs/{id}:cancel"),
        ("/models/gemini-2.5-pro:streamGenerateContent", "/models/{id}:streamGenerateContent"),
        ("/cart;jsessionid=secret", "/cart"),
        ("/bot123456:AAHdqTcvCH1vGWJxfSeofSAs0K5PALDsaw/getMe", "/{id}/getMe"),
        ("https://me:secret@host:8/a?key=secret", "/a"),
        ("https://me:sec?ret@host/a#secret", "/a"),
        ("https://host?next=/secret", "/"),
        ("/a#secret", "/a"),
        ("/a" * 20, "/a" * 8),
    ],
)
def test_ids_and_secrets_go(target, path):
    assert http_operation(None, target) == path


def test_what_is_no_method_is_left_out():
    assert [http_operation(m, "/a") for m in ("get", "-", "\x16\x03")] == ["GET /a", "/a", "/a"]


def test_a_route_is_kept_as_written():
    assert route_operation("GET", "https://host/v1/:user/2fa?q={q}") == "GET /v1/:user/2fa"


def test_random_ids_of_the_usual_kinds_collapse():
    dice = random.Random(0)

    def drawn(alphabet, length):
        return "".join(dice.choices(alphabet, k=length))

    base62 = string.ascii_letters + string.digits
    kinds = [
        lambda: dice.randrange(10**9),
        lambda: uuid.UUID(int=dice.getrandbits(128)),
        lambda: drawn("0123456789abcdef", 24),
        lambda: "0x" + drawn("0123456789abcdefABCDEF", 40),
        lambda: "01" + drawn(string.ascii_uppercase + string.digits, 24),
        lambda: "cus_" + drawn(base62, 24),
        lambda: drawn(base62 + "-_", 32),
    ]
    for kind in kinds:
        names = [http_operation("GET", f"/things/{kind()}") for _ in range(2000)]
        assert names.count("GET /things/{id}") >= 1990


def test_any_request_gives_a_name_that_a_call_may_have():
    dice = random.Random(0)
    parts = ["/", "/", "word" * 9, "\U0001f600" * 40, ".", ":", ";", "7", "://", "{", "-"]
    for _ in range(2000):
        method, target = ("".join(dice.choices(parts, k=dice.randrange(n))) for n in (3, 60))
        for name in http_operation(method, target), route_operation(method, target):
            assert 0 < len(name.encode()) <= MAX_NAME_BYTES
