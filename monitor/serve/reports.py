"""The routes that change the state."""

import msgspec
from aiohttp import web

from monitor.errors import InputError
from monitor.inputs import records
from monitor.runtime.backend import Backend
from monitor.serve import otlp
from monitor.serve.access import refuse_reporters
from monitor.serve.bodies import require_type
from monitor.serve.intake import Intake
from monitor.serve.parameters import read_parameters
from monitor.serve.responses import json_response
from monitor.views.shards import owner_of


class Subject(msgspec.Struct, forbid_unknown_fields=True):
    service: str


def report_routes(backend: Backend, intake: Intake) -> web.RouteTableDef:
    """Build the routes. Each answers only once its effect is durable."""
    routes = web.RouteTableDef()

    @routes.post("/v1/invocations")
    async def invocations(request: web.Request) -> web.Response:
        require_type(request, records.CONTENT_TYPES)
        receipt, warnings = await intake.take(request, records.decode_body)
        return json_response(
            {
                "accepted": receipt.accepted,
                "duplicates": receipt.duplicates,
                "late": receipt.late,
                "rejected": receipt.rejected,
                "rejections": receipt.rejections[: records.LISTED_REJECTIONS],
                "warnings": warnings,
            }
        )

    @routes.post("/v1/traces")
    async def traces(request: web.Request) -> web.Response:
        require_type(request, otlp.CONTENT_TYPES)
        receipt, _ = await intake.take(request, otlp.decode_traces)
        body = otlp.encode_receipt(receipt, request.content_type)
        return web.Response(body=body, content_type=request.content_type)

    @routes.post("/v1/retire")
    async def retire(request: web.Request) -> web.Response:
        require_type(request, [records.JSON])
        refuse_reporters(request, "retire a service")
        async with intake.bodies.read(request) as body:
            try:
                service = msgspec.json.decode(body, type=Subject).service
            except ValueError as error:
                raise InputError(f'send {{"service": NAME}}: {error}') from None
        await backend.read(lambda shards: owner_of(shards, service))
        await backend.retire(service)
        return json_response({"retired": service})

    @routes.delete("/v1/services")
    async def delete(request: web.Request) -> web.Response:
        refuse_reporters(request, "delete a service")
        service = read_parameters(request, Subject).service
        await backend.read(lambda shards: owner_of(shards, service))
        await backend.delete(service)
        return json_response({"deleted": service})

    return routes
