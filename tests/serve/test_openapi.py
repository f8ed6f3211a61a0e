"""The API does what its description says, and nothing that it leaves out."""

from pathlib import Path

import msgspec
import pytest
import yaml
from jsonschema import Draft202012Validator
from openapi_spec_validator import validate

from monitor.inputs.calls import CALL
from monitor.methods import METHODS
from monitor.serve import parameters
from tests.serve.asking import get_when_available
from tests.state.traffic import START

DOCUMENT = yaml.safe_load((Path(parameters.__file__).parent / "openapi.yaml").read_text())
OPERATIONS = {
    (method.upper(), path): operation
    for path, methods in DOCUMENT["paths"].items()
    for method, operation in methods.items()
}
REQUESTS = [
    ("/v1/invocations", [{"service": "a", "ok": False, "time": START}, {}]),
    ("/v1/traces", {}),
    "/v1/services",
    "/v1/services?user=u0&history=true",
    "/v1/services?method=tp",
    "/v1/operations?service=s0",
    "/v1/users",
    "/v1/callers?service=s0",
    "/v1/alerts",
    "/v1/predict?service=s0&service=new",
    "/v1/choose?group=g",
    "/v1/choose?group=g&user=u0",
    "/v1/weights?group=g&user=u0",
    "/v1/explain?service=s0&given=region=eu&prefer=response_time=2",
    "/v1/history?service=s0",
    "/v1/report?charts=true",
    "/v1/report?format=csv",
    "/v1/report?format=html",
    ("/v1/retire", {"service": "s0"}),
    "/v1/alerts?subject=s0",
    ("/v1/silences", {"service": "s0", "duration": "2h"}),
    "/v1/silences",
    *("/v1/status", "/metrics", "/healthz", "/readyz", "/openapi.yaml"),
]


def closed(schema):
    """The schema with no room for other properties, and by default none missing."""
    if isinstance(schema, list):
        return [closed(each) for each in schema]
    if not isinstance(schema, dict):
        return schema
    strict = {"additionalProperties": False, "required": [*schema.get("properties", ())]}
    return (strict if "properties" in schema else {}) | {k: closed(v) for k, v in schema.items()}


def check(document, content):
    schema = closed(content["application/json"]["schema"] | {"components": DOCUMENT["components"]})
    Draft202012Validator(schema).validate(document)


def test_the_description_is_valid_openapi():
    validate(DOCUMENT)


async def test_the_routes_are_those_described(empty):
    routes = {
        (route.method, route.resource.canonical)
        for route in empty.app.router.routes()
        if route.method != "HEAD" and "page" not in route.handler.__module__
    }
    assert routes - {("GET", "/static")} == set(OPERATIONS)


@pytest.mark.parametrize(
    "kind",
    [
        kind
        for base in (parameters.Parameters, parameters.PeriodParameters)
        for kind in base.__subclasses__()
        if kind is not parameters.PeriodParameters
    ],
)
def test_the_parameters_are_those_described(kind):
    path = "/v1/" + kind.__name__.removesuffix("Parameters").lower()
    described = OPERATIONS["GET", path]["parameters"]
    assert {each["name"]: each.get("required", False) for each in described} == {
        field.encode_name: field.required for field in msgspec.structs.fields(kind)
    }


def test_the_fields_of_a_call_and_the_methods_are_those_described():
    assert set(DOCUMENT["components"]["schemas"]["Call"]["properties"]) == {
        *CALL.names,
        "bytes",
        "error",
    }
    described = {each["name"]: each for each in OPERATIONS["GET", "/v1/services"]["parameters"]}
    assert described["method"]["schema"]["enum"] == list(METHODS)


async def test_every_route_answers_as_described(start_server):
    client = await start_server(methods={"interval": 1000})
    incident = [
        {
            "service": f"s{i % 2}",
            "group": "g",
            "user": f"u{i % 3}",
            "operation": "read" if i % 11 else "write",
            "time": START + i / 2,
            "response_time": 0.1 + i % 7 / 100,
            "ok": i < 900 or i % 2 == 1 or i % 10 == 0,
            "context": {"region": "eu" if i % 5 else "us"},
        }
        for i in range(1500)
    ]
    await client.post("/v1/invocations", json=incident)
    await get_when_available(client, "/v1/services?method=tp")
    answered = set()
    for request in REQUESTS:
        url, body = request if isinstance(request, tuple) else (request, None)
        response = await client.request("GET" if body is None else "POST", url, json=body)
        assert response.status == 200, await response.text()
        answered.add(operation := (response.method, response.url.path))
        content = OPERATIONS[operation]["responses"]["200"]["content"]
        assert response.content_type in content
        if response.content_type == "application/json":
            check(document := await response.json(), content)
            lists = ("alerts", "findings", "operations", "services", "points", "incidents")
            assert all(document.get(key, True) for key in lists)
    (silence,) = (await (await client.get("/v1/silences")).json())["silences"]
    for path, query in ("/v1/silences", {"id": silence["id"]}), ("/v1/services", {"service": "s0"}):
        response = await client.delete(path, params=query)
        answered.add(operation := ("DELETE", path))
        check(await response.json(), OPERATIONS[operation]["responses"]["200"]["content"])
    assert answered == set(OPERATIONS)


@pytest.mark.parametrize("path", ["/v1/choose", "/v1/nothing", "/v1/invocations"])
async def test_a_refusal_is_as_described(empty, path):
    response = await empty.get(path)
    assert response.status in {400, 404, 405}
    check(await response.json(), DOCUMENT["components"]["responses"]["Error"]["content"])
