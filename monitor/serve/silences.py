"""The routes that list, add and end silences."""

import time

import msgspec
from aiohttp import web
from msgspec.structs import asdict

from monitor.errors import InputError, NotFoundError
from monitor.inputs.records import JSON
from monitor.inputs.silences import MAX_SILENCES, TOO_MANY, new_silence
from monitor.runtime.backend import Backend
from monitor.serve.access import refuse_reporters
from monitor.serve.answers import answer
from monitor.serve.bodies import Bodies, require_type
from monitor.serve.parameters import Name, read_parameters
from monitor.serve.reads import Reads
from monitor.serve.responses import json_response
from monitor.views.silences import is_known, list_silences

MAX_BODY_BYTES = 1 << 20


class Addition(msgspec.Struct, forbid_unknown_fields=True):
    service: str | None = None
    group: str | None = None
    user: str | None = None
    start: float | str | None = None
    end: float | str | None = None
    duration: float | str | None = None
    comment: str = ""


class Removal(msgspec.Struct, forbid_unknown_fields=True):
    id: Name


def silence_routes(backend: Backend, reads: Reads) -> web.RouteTableDef:
    """Build the routes. A change is answered only once it is durable."""
    routes, bodies = web.RouteTableDef(), Bodies(MAX_BODY_BYTES)

    @routes.get("/v1/silences")
    async def silences(request: web.Request) -> web.Response:
        if request.query:
            raise InputError("this route takes no parameters")
        return await answer(reads, request, lambda shards: {"silences": list_silences(shards)})

    @routes.post("/v1/silences")
    async def add(request: web.Request) -> web.Response:
        require_type(request, [JSON])
        refuse_reporters(request, "add a silence")
        async with bodies.read(request) as body:
            silence = new_silence(time.time(), **asdict(_read_addition(body)))
        # A cluster's learners check the limit too, but cannot tell the sender.
        if len(await backend.read(list_silences)) >= MAX_SILENCES:
            raise InputError(TOO_MANY)
        warnings = []
        if not await backend.read(lambda shards: is_known(shards, silence)):
            warnings.append(f"no call has named the {silence.scope} {silence.name!r} yet")
        await backend.silence(silence)
        return json_response({"silence": silence, "warnings": warnings})

    @routes.delete("/v1/silences")
    async def remove(request: web.Request) -> web.Response:
        refuse_reporters(request, "end a silence")
        id = read_parameters(request, Removal).id
        if all(silence.id != id for silence in await backend.read(list_silences)):
            raise NotFoundError(f"no current or planned silence has the id {id!r}")
        await backend.unsilence(id)
        return json_response({"removed": id})

    return routes


def _read_addition(body: bytes) -> Addition:
    try:
        return msgspec.json.decode(body, type=Addition)
    except ValueError as error:
        fields = ", ".join(Addition.__struct_fields__)
        raise InputError(
            f'{error}; send such as {{"service": NAME, "duration": "2h"}}, with any of {fields}'
        ) from None
