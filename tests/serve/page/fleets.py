"""Calls for the page to show."""

from functools import cache

import pyarrow as pa
import pyarrow.compute as pc
import requests

from monitor.inputs.records import ARROW, encode_arrow
from replay.simulation import Scenario, Simulation

SERVICES = ["pay-amber", "pay-birch", "pay-cedar", "geo-atlas", "geo-beacon"]
USERS = ["web@eu", "web@us", "web@asia", "batch@eu", "batch@us", "batch@asia"]
CALM, WORST, END = 600, 900, 1800

HOSTILE = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(2)>',
    "</title></option></select></svg><h1>3",
    "' autofocus onfocus='alert(4)",
    "javascript:alert(5)",
    "{{ 6 * 7 }} &amp; a+b%20c?d=e#f/../g",
    "w" * 512,
]


def incident(start=0, end=END):
    """After CALM, pay-amber fails for version v2 and then batch@asia breaks, both until WORST."""
    calls, first = _incident()
    since = pc.field("time") - first
    return calls.filter((since >= start) & (since < end))


@cache
def _incident():
    scenario = Scenario(
        duration=END,
        fleet={
            "services": SERVICES,
            "groups": ["payments", "geocoding"],
            "users": USERS,
            "rate": (5, 8),
            "context": {"version": ["v1", "v2"]},
        },
        incidents=[
            {
                "kind": "outage",
                "services": ["pay-amber"],
                "context": {"version": "v2"},
                "start": CALM,
                "duration": WORST - CALM,
            },
            {"kind": "broken-caller", "users": ["batch@asia"], "start": WORST - 90, "duration": 90},
        ],
    )
    simulation = Simulation(scenario)
    return simulation.table(), simulation.start


def hostile():
    """Every name is hostile, and the first service fails for one value of the context."""
    fleet = {"services": HOSTILE, "users": HOSTILE, "groups": HOSTILE[1:2], "rate": (3, 4)}
    fleet["context"] = {"<i>key": HOSTILE[:2]}
    outage = {"kind": "outage", "services": HOSTILE[:1], "context": {"<i>key": HOSTILE[1]}}
    scenario = Scenario(duration=600, fleet=fleet, incidents=[outage | {"duration": "50%"}])
    return Simulation(scenario).table()


def crowd(services, groups, users=3):
    """A few calls to each of many services, of which every tenth fails."""
    numbers = [*range(services)] * 12
    return pa.table(
        {
            "service": [f"s{n:04}" for n in numbers],
            "group": [f"g{n * groups // services}" for n in numbers],
            "user": [f"u{row // services % users}" for row in range(len(numbers))],
            "response_time": [0.1] * len(numbers),
            "ok": [n % 10 > 0 for n in numbers],
        }
    )


def wrong_clock(start):
    """Calls of `punctual`, and of `lagging`, whose stamps are three hours behind."""
    return [
        {"service": "s", "user": user, "time": start + second - lag, "response_time": 0.1}
        for second in range(300)
        for user, lag in (("punctual", 0), ("lagging", 3 * 3600))
    ]


def post(server, calls):
    for batch in calls.to_batches(20_000):
        reply = requests.post(
            f"{server.url}/v1/invocations",
            encode_arrow(batch),
            headers={"Content-Type": ARROW},
            timeout=120,
        )
        assert reply.ok and reply.json()["accepted"] == len(batch), reply.text
