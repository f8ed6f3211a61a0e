"""For each user with a location, the nearest reputable user, whose factors it starts from.

After Chen et al.'s location- and reputation-aware factorization, with great-circle distance.
"""

import math

import numpy as np

from monitor.engine.core.binding import Binding
from monitor.engine.core.kernel import Record, loop, record, step
from monitor.engine.core.state import State
from monitor.engine.model import Columns, KernelModel

EARTH_RADIUS_KM = 6371
FARTHEST_KM = 1500
LEAST_REPUTATION = 0.4
# A search compares at most this many users, evenly spread, so its cost has a bound.
CANDIDATES = 1024

_LEAST_COSINE = math.cos(FARTHEST_KM / EARTH_RADIUS_KM)


class Neighbours(KernelModel):
    """Sets each call's neighbour, or -1."""

    fields = {
        "users": {
            "place": record(
                calls="i8",  # since it was first located
                latitude="f4",
                longitude="f4",
                x="f8",
                y="f8",
                z="f8",
                reputation="f4",
                neighbour="i4",
            )
        },
        "stream": {"places": record(rows="i8")},
    }

    def bind(self, state: State) -> Binding:
        return state.bind(_learn, lambda: (state.users["place"], state.stream["places"]))

    def user_columns(self, rows: np.ndarray) -> Columns:
        places = self.state.users["place"][rows]
        return {
            name: np.where(places["calls"], places[name], np.nan)
            for name in ("latitude", "longitude")
        }


@step
def _cosine(user: Record, other: Record) -> float:
    """Of the angle between two places: the nearer, the larger. Zero if either is unknown."""
    return user.x * other.x + user.y * other.y + user.z * other.z


@step
def _nearest(users: np.ndarray, own: int, rows: int) -> int:
    user, stride = users[own], 1 + rows // CANDIDATES
    nearest, closeness = -1, _LEAST_COSINE
    for row in range(user.calls % stride, rows, stride):
        other = users[row]
        if row != own and other.reputation >= LEAST_REPUTATION and 2 * other.calls >= user.calls:
            cosine = _cosine(user, other)
            if cosine > closeness:
                nearest, closeness = row, cosine
    return nearest


@loop
def _learn(users: np.ndarray, streams: np.ndarray, calls: np.ndarray) -> None:
    stream = streams[0]
    for call in calls:
        user = users[call.user]
        call.neighbour = -1
        if call.superseded:
            continue
        located = not math.isnan(call.latitude + call.longitude)
        if located and (
            not user.calls or (call.latitude, call.longitude) != (user.latitude, user.longitude)
        ):
            user.latitude, user.longitude = call.latitude, call.longitude
            north, east = math.radians(call.latitude), math.radians(call.longitude)
            user.x, user.y = math.cos(north) * math.cos(east), math.cos(north) * math.sin(east)
            user.z = math.sin(north)
            stream.rows = max(stream.rows, call.user + 1)
        if located or user.calls:
            user.calls += 1
            user.reputation = call.reputation
            if user.calls & (user.calls - 1) == 0:  # at calls 1, 2, 4, 8 ...
                user.neighbour = _nearest(users, call.user, stream.rows)
            # The neighbour may have moved, or lost its row to another user.
            if _cosine(user, users[user.neighbour]) > _LEAST_COSINE:
                call.neighbour = user.neighbour
