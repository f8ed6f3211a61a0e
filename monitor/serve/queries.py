"""The routes that answer questions about services and users."""

import asyncio
from dataclasses import fields
from functools import partial
from typing import Any

import msgspec
from aiohttp import web

from monitor.engine.alerts.kinds import TITLES
from monitor.engine.scores.choice import FORMS
from monitor.errors import InputError
from monitor.methods.questions import parse_given, parse_preferences
from monitor.runtime.slow_lane import SlowLane
from monitor.serve import answers, parameters
from monitor.serve.answers import Advice
from monitor.serve.parameters import read_parameters
from monitor.serve.reads import Reads
from monitor.serve.responses import json_response
from monitor.views.alerts import list_alerts
from monitor.views.choose import choose_for, weigh_for
from monitor.views.predictions import predict
from monitor.views.services import list_callers, list_operations, list_standings, with_details
from monitor.views.shards import Shards
from monitor.views.tables import where
from monitor.views.users import list_users

_STRUCTS = [
    msgspec.defstruct(form.__name__, [each.name for each in fields(form)], gc=False)
    for form in FORMS
]


def query_routes(reads: Reads, slow_lane: SlowLane) -> web.RouteTableDef:
    """Build the GET routes. Each answer says what time it describes, and whether it is stale."""
    routes, answer = web.RouteTableDef(), partial(answers.answer, reads)
    choices, proxies = Advice(reads, partial(choose_for, forms=_STRUCTS)), Advice(reads, weigh_for)

    @routes.get("/v1/services")
    async def services(request: web.Request) -> web.Response:
        asked = read_parameters(request, parameters.ServicesParameters)
        if asked.method:
            slow_lane.check_enabled()
        scores = slow_lane.scores and slow_lane.scores.services

        def query(shards: Shards) -> dict[str, Any]:
            table = list_standings(shards, asked.group, asked.user, asked.method, scores)
            table = where(table, service=asked.service)[: asked.limit]
            return {"services": with_details(shards, table, asked.history)}

        return await answer(request, query)

    @routes.get("/v1/operations")
    async def operations(request: web.Request) -> web.Response:
        asked = read_parameters(request, parameters.OperationsParameters)
        return await answer(
            request,
            lambda shards: {
                "operations": list_operations(shards, asked.service, asked.group)[: asked.limit]
            },
        )

    @routes.get("/v1/users")
    async def users(request: web.Request) -> web.Response:
        asked = read_parameters(request, parameters.UsersParameters)
        return await answer(
            request,
            lambda shards: {"users": where(list_users(shards), user=asked.user)[: asked.limit]},
        )

    @routes.get("/v1/callers")
    async def callers(request: web.Request) -> web.Response:
        asked = read_parameters(request, parameters.CallersParameters)
        if not (asked.service or asked.user):
            raise InputError("name a service, a user or both")
        return await answer(
            request,
            lambda shards: {
                "callers": list_callers(shards, asked.service, asked.user)[: asked.limit]
            },
        )

    @routes.get("/v1/alerts")
    async def alerts(request: web.Request) -> web.Response:
        asked = read_parameters(request, parameters.AlertsParameters)
        if asked.kind not in {None, *TITLES}:
            raise InputError(f"unknown kind {asked.kind!r}: choose one of {', '.join(TITLES)}")

        def query(shards: Shards) -> dict[str, Any]:
            table = list_alerts(shards, asked.firing, asked.kind, asked.subject)
            return {"alerts": table[: asked.limit]}

        return await answer(request, query)

    @routes.get("/v1/predict")
    async def predictions(request: web.Request) -> web.Response:
        asked = read_parameters(request, parameters.PredictParameters)
        users = asked.user * len(asked.service) if len(asked.user) == 1 else asked.user
        if len(users) != len(asked.service):
            raise InputError("name one user, or one for each service")
        return await answer(
            request, lambda shards: {"predictions": predict(shards, users, asked.service)}
        )

    @routes.get("/v1/choose")
    async def choice(request: web.Request) -> web.Response:
        asked = read_parameters(request, parameters.ChooseParameters)
        chosen: Any
        chosen, moment = await choices.ask(asked.group, asked.user)
        return json_response(msgspec.structs.asdict(chosen) | moment)

    @routes.get("/v1/weights")
    async def weights(request: web.Request) -> web.Response:
        asked = read_parameters(request, parameters.ChooseParameters)
        weighed, moment = await proxies.ask(asked.group, asked.user)
        return json_response({"weights": weighed} | moment)

    @routes.get("/v1/explain")
    async def explanation(request: web.Request) -> web.Response:
        asked = read_parameters(request, parameters.ExplainParameters)
        given, preferences = parse_given(asked.given), parse_preferences(asked.prefer)
        period = await asyncio.to_thread(asked.period)
        document = await slow_lane.explain(
            asked.service, asked.user, given, preferences or None, *period
        )
        return await answer(request, lambda _: document)

    return routes
