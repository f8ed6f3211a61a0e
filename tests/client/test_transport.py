"""The transports, before real sockets. The trustmon server is away throughout."""

import asyncio
import json
import random
import time
from email.utils import formatdate

import httpx
import httpx2
import openai
import pytest

from monitor.client.breaker import Breaker
from monitor.client.call import Call
from monitor.client.transport import AsyncTransport, Endpoint, Transport, models
from monitor.errors import SettingsError
from tests.client.providers import WORDS, Provider
from tests.servers import free_port

MESSAGES = [{"role": "user", "content": "Tea?"}]
NO_TLS = {"verify": False}  # loading the authorities would take most of these tests' time


@pytest.fixture(params=[httpx, httpx2], ids=["httpx", "httpx2"])
def library(request):
    return request.param


@pytest.fixture
def connect(library, alone, a, b):
    def connect(endpoints=None, repeatable=None, **options):
        endpoints = endpoints or {"a": a.url, "b": b.url}
        transport = Transport(alone, "g", endpoints, repeatable=repeatable, **NO_TLS)
        return library.Client(transport=transport, **{"base_url": "http://g"} | options)

    return connect


@pytest.fixture
def endpoints(a, b):
    return {
        "a": Endpoint(f"{a.url}/v1", api_key="key-a", model="small"),
        "b": {"url": f"{b.url}/openai/v1/", "headers": {"X-Api-Key": "key-b"}, "model": "große"},
    }


@pytest.fixture
def sdk(alone, endpoints):
    http = httpx2.Client(transport=Transport(alone, "chat", endpoints, **NO_TLS))
    with openai.OpenAI(
        api_key="key-sdk", base_url="http://chat", http_client=http, max_retries=0
    ) as sdk:
        yield sdk


@pytest.fixture
async def async_sdk(alone, endpoints):
    http = httpx2.AsyncClient(transport=AsyncTransport(alone, "chat", endpoints, **NO_TLS))
    options = {"api_key": "key-sdk", "base_url": "http://chat/v1", "max_retries": 0}
    async with openai.AsyncOpenAI(http_client=http, **options) as sdk:
        yield sdk


def chat(sdk, **options):
    return sdk.chat.completions.create(model="any", messages=MESSAGES, **options)


def ends(calls):
    return [(call["service"], call.get("status"), call.get("ok")) for call in calls]


def test_a_request_goes_to_the_first_endpoint_and_is_reported(connect, calls, a):
    response = connect().get("/users/42?key=hunter2", headers={"X-Trace": "1"})
    assert response.extensions["trustmon_service"] == "a"
    (seen,), (call,) = a.requests, calls
    assert (seen.path, seen.headers["Host"], seen.headers["X-Trace"]) == (
        "/users/42?key=hunter2",
        a.address,
        "1",
    )
    noted = {"service": "a", "group": "g", "operation": "GET /users/{id}", "status": 200}
    assert call.items() >= (noted | {"bytes": len(response.content)}).items()


async def test_the_async_transport_fails_over_too(library, alone, calls, a, b):
    a.fault = 503
    transport = AsyncTransport(alone, "g", {"a": a.url, "b": b.url}, **NO_TLS)
    async with library.AsyncClient(transport=transport) as http:
        assert (await http.post("http://g/orders", content=b"1")).status_code == 200
    assert ends(calls) == [("a", 503, None), ("b", 200, None)] and b.requests[0].body == b"1"


@pytest.mark.parametrize(
    ("method", "fault", "options", "is_safe"),
    [
        *(("GET", fault, {}, True) for fault in (500, 504, "reset", "hang")),
        *(("POST", fault, {}, False) for fault in (500, 502, "reset", "hang")),
        *(("POST", fault, {}, True) for fault in (429, 503)),
        *(("GET", fault, {}, False) for fault in (400, 401, 404)),
        ("POST", 500, {"headers": {"Idempotency-Key": "1"}}, True),
        ("POST", 500, {"repeatable": True}, True),
        ("POST", 500, {"repeatable": lambda request: b"read" in request.content}, True),
        ("PUT", 500, {"repeatable": False}, False),
    ],
)
def test_the_next_endpoint_is_tried_only_when_that_is_safe(
    connect, library, a, b, method, fault, options, is_safe
):
    a.fault, timeout = fault, 0.3 if fault == "hang" else 30
    try:
        status = (
            connect(**options)
            .request(method, "/messages", content=b"read", timeout=timeout)
            .status_code
        )
    except library.TransportError:
        status = fault
    assert (status, len(b.requests)) == ((200, 1) if is_safe else (fault, 0))


def test_a_body_that_is_read_once_moves_on_only_if_it_was_never_sent(connect, a, b):
    a.fault = 503
    endpoints = {"closed": f"http://127.0.0.1:{free_port()}", "a": a.url, "b": b.url}
    assert connect(endpoints).put("/", content=iter([b"1", b"2"])).status_code == 503
    assert a.requests[0].body == b"12" and not b.requests


def test_when_all_fail_the_caller_gets_the_last_answer_and_may_ask_again(connect, a, b):
    a.fault, b.fault, http = 500, 502, connect()
    assert http.get("/").json() == {"error": {"message": "no"}}
    assert {http.get("/").status_code for _ in range(5)} <= {500, 502}
    a.fault = None
    assert http.get("/").status_code == 200


def test_a_failing_endpoint_is_left_at_once_and_tried_again_later(connect, a):
    a.fault, http = 500, connect()
    assert all(http.get("/").is_success for _ in range(30)) and len(a.requests) <= 3
    a.fault = None
    assert "a" in (http.get("/").extensions["trustmon_service"] for _ in range(400))


@pytest.mark.parametrize("header", ["Retry-After", "date", "Retry-After-Ms"])
def test_retry_after_is_honoured_even_as_a_fallback(connect, calls, a, b, header):
    values = {"Retry-After": "60", "Retry-After-Ms": "60000"}
    a.fault, http = 429, connect()
    a.headers = (
        {header: values[header]}
        if header in values
        else {"Retry-After": formatdate(time.time() + 60, usegmt=True)}
    )
    assert all(http.get("/").is_success for _ in range(20))
    b.faults = [500]
    assert http.get("/").status_code == 500 and len(a.requests) == 1
    assert 45 < calls[0]["retry_after"] <= 60


def test_if_all_have_asked_for_a_pause_only_the_one_that_ends_first_is_tried(connect, a, b):
    a.fault = b.fault = 429
    a.headers, b.headers, http = {"Retry-After": 600}, {"Retry-After": 60}, connect()
    assert [http.get("/").status_code for _ in range(3)] == [429] * 3
    assert (len(a.requests), len(b.requests)) == (1, 3)


def test_the_caller_s_own_mistake_is_not_held_against_an_endpoint(connect, library, calls, b):
    with pytest.raises(library.LocalProtocolError):
        connect().get("/", headers={"X-Bad": "one\ntwo"})
    assert calls[0]["caller_error"] and not b.requests


SECRETS = {"Authorization": "Bearer mine", "X-Api-Key": "mine", "Cookie": "id=mine"}


def told(provider):
    return " ".join(f"{request.path} {request.headers}" for request in provider.requests)


def test_each_endpoint_gets_its_own_credentials_and_no_others(connect, a, b):
    with Provider("c") as c:
        a.fault = b.fault = 503
        endpoints = {
            "a": f"http://ann:pass%40a@{a.address}/v3/path-a?code=query-a",
            "b": {"base_url": b.url, "headers": {"X-Tenant": "header-b"}, "api_key": "key-b"},
            "c": c.url,
        }
        connect(endpoints, headers=SECRETS).get("/items?q=tea&api_key=mine")
    assert [each.requests[0].path for each in (a, b, c)] == [
        "/v3/path-a/items?code=query-a&q=tea",
        "/items?q=tea",
        "/items?q=tea",
    ]
    own = {a: ["YW5uOnBhc3NAYQ==", "path-a", "query-a"], b: ["header-b", "Bearer key-b"], c: []}
    for provider, secrets in own.items():
        assert [s for s in ["mine", *own[a], *own[b]] if s in told(provider)] == secrets


@pytest.mark.parametrize("addressed_to_a", [True, False])
def test_a_request_s_credentials_go_where_it_was_addressed(connect, a, b, addressed_to_a):
    a.fault, endpoints = 503, {"a": f"{a.url}/eu", "b": f"{b.url}/us"}
    base_url = endpoints["a"] if addressed_to_a else "http://g"
    connect(endpoints, base_url=base_url, headers=SECRETS).get("/items")
    assert (a.requests[0].path, b.requests[0].path) == ("/eu/items", "/us/items")
    assert (told(a).count("mine"), told(b).count("mine")) == (3, 0 if addressed_to_a else 3)


def test_keys_that_are_no_credentials_are_passed_on(connect, a):
    keys = {"Idempotency-Key": "1", "Sec-WebSocket-Key": "2"}
    connect({"a": Endpoint(a.url, api_key="key-a")}).get("/", headers=keys)
    assert {name: a.requests[0].headers[name] for name in keys} == keys


def test_one_endpoint_s_cookie_never_reaches_another(connect, a, b):
    a.headers, a.faults = {"Set-Cookie": "id=from-a"}, [None, 503]
    http = connect(base_url="http://g.example")
    assert http.get("/").is_success and http.get("/").is_success
    assert b.requests and "from-a" not in told(b)


def test_a_redirect_is_followed_from_its_endpoint_and_leaves_credentials_behind(
    connect, calls, a, b
):
    http = connect({"a": Endpoint(f"{a.url}/api", {"X-Key": "key-a"})}, follow_redirects=True)
    a.faults, a.headers = [307], {"Location": "moved"}
    assert http.get("/old", headers=SECRETS).is_success
    assert (a.requests[1].path, a.requests[1].headers["X-Key"]) == ("/api/moved", "key-a")
    a.faults, a.headers = [302], {"Location": f"{b.url}/file?signature=1"}
    assert http.get("/old", headers=SECRETS).is_success
    assert b.requests[0].path == "/file?signature=1"
    assert "key-a" not in told(b) and "mine" not in told(b)
    assert ends(calls) == [("a", 307, None), ("a", 302, None)]


def test_the_environment_s_proxy_is_used(connect, a, b, monkeypatch):
    monkeypatch.setenv("http_proxy", b.url)
    monkeypatch.setenv("no_proxy", "")
    connect({"a": a.url}).get("/items")
    assert b.requests[0].path == f"{a.url}/items" and not a.requests


def test_a_given_transport_sends_for_all(library, alone, calls):
    inner = library.MockTransport(lambda request: library.Response(200, text=request.url.path))
    transport = Transport(alone, "g", {"a": "http://127.0.0.1:1/v1beta"}, transport=inner)
    assert library.Client(transport=transport).get("http://g/v1/x").text == "/v1beta/x"
    assert ends(calls) == [("a", 200, None)]


@pytest.mark.parametrize(
    "endpoints",
    [
        {},
        ["http://127.0.0.1"],
        {"a": "hunter2@127.0.0.1/v1"},
        {"a": "http://127.0.0.1:hunter2"},
        {"a": {"uri": "http://hunter2@127.0.0.1"}},
        {"a": Endpoint("http://127.0.0.1", api_key="hunter2\nX: 1")},
    ],
)
def test_a_wrong_endpoint_is_refused_without_showing_its_secrets(alone, endpoints):
    with pytest.raises(SettingsError) as caught:
        Transport(alone, "g", endpoints)
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize("fault", [500, 429, 401, 404, "reset"])
def test_the_openai_sdk_fails_over_with_each_endpoint_s_key_and_model(sdk, calls, a, b, fault):
    a.fault = fault
    assert chat(sdk).choices[0].message.content == "b"
    (first,), (second,) = a.requests, b.requests
    assert (first.path, second.path) == ("/v1/chat/completions", "/openai/v1/chat/completions")
    assert [json.loads(each.body) for each in (first, second)] == [
        {"messages": MESSAGES, "model": model} for model in ("small", "große")
    ]
    assert (first.headers["Authorization"], first.headers["X-Api-Key"]) == ("Bearer key-a", None)
    assert (second.headers["Authorization"], second.headers["X-Api-Key"]) == (None, "key-b")
    assert (calls[1]["operation"], calls[1]["output_tokens"]) == ("chat", 42)


def test_the_model_of_an_upload_is_replaced_too(sdk, a, b):
    a.fault = 503
    sdk.audio.transcriptions.create(model="any", file=("tea.wav", b"RIFF"))
    assert 'name="model"\r\n\r\ngroße\r\n'.encode() in b.requests[0].body
    assert b"RIFF" in b.requests[0].body


async def test_tokens_are_read_from_a_compressed_answer(sdk, async_sdk, calls, a):
    a.headers = {"Content-Encoding": "gzip"}
    assert chat(sdk).usage == (await chat(async_sdk)).usage
    assert [call["output_tokens"] for call in calls] == [42, 42]


@pytest.mark.parametrize(("with_usage", "tokens"), [(True, 42), (False, len(WORDS))])
async def test_a_stream_gives_its_first_token_and_size(
    sdk, async_sdk, calls, a, with_usage, tokens
):
    options = {"stream": True} | ({"stream_options": {"include_usage": True}} if with_usage else {})
    for chunks in list(chat(sdk, **options)), [c async for c in await chat(async_sdk, **options)]:
        assert [c.choices[0].delta.content for c in chunks if c.choices] == WORDS
    assert ends(calls) == [("a", 200, None)] * 2
    for call in calls:
        assert 0.05 <= call["first_token"] < call["response_time"]
        assert (call["output_tokens"], call.get("cancelled")) == (tokens, None)


@pytest.mark.parametrize("fault", ["cut", "short", "error"])
def test_a_stream_that_breaks_off_is_a_failure_and_is_not_repeated(sdk, calls, a, b, fault):
    a.fault, words = fault, []
    try:
        words.extend(chunk.choices[0].delta.content for chunk in chat(sdk, stream=True))
    except openai.APIError:
        assert fault != "short"
    assert words == WORDS[:-1] and not b.requests
    assert ends(calls) == [("a", 200, False)]


def test_a_stream_that_the_caller_drops_is_cancelled(sdk, calls, a):
    a.fault = "stall"
    with chat(sdk, stream=True) as stream:
        next(stream)
    assert [call.get("cancelled") for call in calls] == [True]


def test_a_subscription_that_the_caller_ends_is_an_untimed_success(connect, calls, a):
    a.fault = "stall"
    with connect().stream("POST", "/feed", json={"stream": True}) as response:
        next(response.iter_bytes())
    assert ends(calls) == [("a", 200, None)] and calls[0]["untimed"]


async def test_an_outer_deadline_on_a_hung_provider_moves_traffic(async_sdk, calls, a):
    a.fault = "hang"
    for _ in range(2):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(chat(async_sdk), 1)
    assert (await chat(async_sdk)).choices[0].message.content == "b"
    assert [call.get("cancelled") for call in calls] == [True, True, None]


async def test_a_hang_moves_traffic_before_any_of_its_calls_has_ended(async_sdk, calls, a, b):
    await chat(async_sdk)
    a.fault, tasks = "hang", []
    while not b.requests:
        assert len(tasks) < 90
        tasks.append(asyncio.create_task(chat(async_sdk)))
        await asyncio.sleep(0.1)
    assert [call["service"] for call in calls].count("a") == 1
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)


ANTHROPIC = [
    {"type": "message_start", "message": {"usage": {"input_tokens": 9, "output_tokens": 1}}},
    {"type": "content_block_delta", "delta": {"text": '{"error": "x", "output_tokens": 5} [DONE]'}},
    {"type": "message_delta", "usage": {"output_tokens": 17}},
    {"type": "message_stop"},
]
RESPONSES = [
    {"type": "response.created", "response": {"error": None, "usage": None}},
    {
        "type": "response.completed",
        "response": {"text": "x" * 50_000, "usage": {"output_tokens": 17}},
    },
]


@pytest.mark.parametrize("events", [ANTHROPIC, RESPONSES])
@pytest.mark.parametrize("seed", range(5))
def test_other_apis_events_are_read_wherever_their_chunks_are_cut(events, seed):
    def read(events):
        text = "".join(
            f"event: {e['type']}\r\ndata: {json.dumps(e)}\r\n\r\n" for e in events
        ).encode()
        answer, dice = models.Events(Call({}, Breaker(), print)), random.Random(seed)
        while text:
            size = dice.choice([1, 7, 500, 20_000])
            answer.take(text[:size])
            text = text[size:]
        answer.finish()
        return answer

    whole = read(events)
    assert (whole.is_whole, whole.failed, whole.call.output_tokens) == (True, False, 17)
    assert read(events[:-1]).failed
