"""What a scenario's TOML file may say."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    model_validator,
)

from monitor.errors import SettingsError
from monitor.settings.loading import overlay
from monitor.settings.section import Section

BUILT_IN = Path(__file__).parent / "scenarios"

Share = Annotated[float, Field(ge=0, le=1)]
Percent = Annotated[str, Field(pattern=r"^(100|\d\d?(\.\d+)?)%$")]
Seconds = NonNegativeFloat | Percent
"""Seconds, or a part of the stream's length."""
Names = Annotated[list[Annotated[str, Field(min_length=1)]], Field(min_length=1)]
Count = Annotated[int, Field(ge=1, le=1_000_000)]
Place = tuple[Annotated[float, Field(ge=-90, le=90)], Annotated[float, Field(ge=-180, le=180)]]
Shape = Literal["step", "ramp", "pulse"]

KINDS: dict[str, dict[str, Any]] = {
    "outage": {},
    "brownout": {"effect": "slow", "share": 0.5},
    "slowdown": {"effect": "stretch"},
    "blip": {"duration": 15},
    "deploy": {"effect": "stretch", "duration": 90},
    "drift": {"effect": "slow", "share": 0.8, "shape": "ramp"},
    "flapping": {"shape": "pulse", "period": 120},
    "regional": {"context": {"region": "eu"}},
    "broken-caller": {"services": None, "users": 1},
    "quiet": {"services": None, "effect": "vanish", "share": 0.99},
    "random-reports": {"services": None, "users": "20%", "effect": "random", "delay": 20},
    "collusion": {"users": "20%"},
    "flood": {"users": 1, "reports": 100},
    "sybil": {"identities": 200, "reports": 100},
}
"""Each kind of incident is only a set of defaults."""
TRANSIENT = ("blip", "deploy")
"""The kinds that pass by themselves, and for which no one should be paged."""


class Incident(Section):
    """One `[[incidents]]` table: which calls change, when and how."""

    kind: str
    """One of `KINDS`."""
    services: Names | PositiveInt | Percent | None = 1
    """Names, or how many to pick at random. None, which TOML spells "100%", is all."""
    users: Names | PositiveInt | Percent | None = None
    """Likewise for callers."""
    context: dict[str, str] = {}
    """Only calls with these context values."""
    start: Seconds | tuple[Seconds, Seconds] = "50%"
    """From the stream's start. With a range, each service or else user draws its own start."""
    duration: Seconds = "25%"
    effect: Literal["fail", "slow", "stretch", "random", "praise", "vanish"] = "fail"
    share: Share = 1.0
    """The part of the matching calls that change. The rest stay honest."""
    delay: PositiveFloat = 2.0
    """Seconds that `slow` adds at least, and that `random` reports at most."""
    factor: PositiveFloat = 2.0
    """What `stretch` multiplies response times by."""
    shape: Shape = "step"
    """A ramp grows to `share` by the end. A pulse is on for the first half of each period."""
    period: PositiveFloat = 900.0
    reports: PositiveInt | None = None
    """Instead of changing calls, invent this many for each service in each period."""
    identities: Count | None = None
    """Invented calls come from this many new users."""

    @model_validator(mode="before")
    @classmethod
    def _fill_from_kind(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        if (kind := str(given.get("kind"))) not in KINDS:
            raise ValueError(f"kind must be one of {', '.join(KINDS)}")
        return KINDS[kind] | given

    @model_validator(mode="after")
    def _identities_only_invent(self) -> "Incident":
        if self.identities and not self.reports:
            raise ValueError("identities needs reports, the number of calls that they invent")
        return self


class Recurrence(Section):
    """One `[recurring.NAME]` table: incidents that every service has again and again."""

    kind: Literal["blip", "deploy", "outage", "brownout", "slowdown"]
    per_day: float = Field(default=1.0, ge=0, le=1440)
    """How many each service has, for each day of the stream."""
    after: NonNegativeFloat = 0.0
    """None begins in the first so many seconds."""
    duration: tuple[PositiveFloat, PositiveFloat]
    """Each draws its seconds evenly from this range."""
    share: tuple[Share, Share] = (1.0, 1.0)
    """Likewise the part of the calls that it changes."""
    levels: list[Share] = []
    """Shares to pick from, in place of that range."""
    shape: Shape = "step"
    factor: PositiveFloat = 2.0
    least_calls: NonNegativeFloat = 0.0
    """One that is expected to change fewer calls is left out."""


class RoutesPlan(Section):
    """The `[fleet.routes]` table: a slow but healthy export among each service's calls."""

    export_seconds: PositiveFloat = 3.0
    """An export's median response time."""
    share: Share = 0.02
    """The part of the calls that are exports."""
    nightly_services: Share = 0.5
    """The part of the services that have an hour of exports each night."""
    nightly_share: Share = 0.5
    """The part of their calls that are exports in that hour."""


class FleetPlan(Section):
    """The `[fleet]` table. Each service draws from a range evenly on a log scale."""

    services: Names | Count = 12
    users: Names | Count = 12
    groups: Names | Count = 3
    """Services are dealt into groups in runs of equal length."""
    rate: tuple[PositiveFloat, PositiveFloat] = (0.5, 3.0)
    """A service's calls a second."""
    failures: tuple[Annotated[Share, Field(gt=0)], Annotated[Share, Field(gt=0)]] = (0.001, 0.03)
    """The share of a healthy service's calls that fail."""
    response_time: tuple[PositiveFloat, PositiveFloat] = (0.03, 0.3)
    """A service's median, in seconds."""
    regions: dict[str, Place] = {}
    """Names with latitude and longitude. Users are dealt into them, as the context `region`."""
    context: dict[str, Names] = {}
    """More context: each call draws one value for each key."""
    daily_cycle: float = Field(default=0.0, ge=0, lt=1)
    """How far traffic swings either side of `rate`, as a part of it. A stream starts at its low."""
    load_latency: Share = 0.0
    """The part of that swing that response times follow."""
    wander: float = Field(default=0.0, ge=0, le=3)
    """The deviation of the log failure share, which is drawn anew each half hour."""
    statuses: bool = False
    """Whether calls carry a status: 200, or 503 if they fail."""
    routes: RoutesPlan | None = None
    """If set, calls name their route in `operation`."""


class Scenario(Section):
    """A fleet and what befalls it."""

    description: str = ""
    duration: float = Field(3600.0, gt=0, le=366 * 86400)
    """Seconds of simulated time, up to a year."""
    lead_in: NonNegativeFloat = 0.0
    """The first seconds, which a paced run sends at once, so that it begins with a history."""
    fleet: FleetPlan = FleetPlan()
    incidents: list[Incident] = []
    recurring: dict[str, Recurrence] = {}

    def vary(self, **changes: Any) -> "Scenario":
        """A copy with some keys changed, at any depth.

        >>> Scenario().vary(duration=60, fleet={"services": 3}).fleet.services
        3
        """
        return Scenario(**overlay(self.model_dump(), changes))


def built_in() -> dict[str, Path]:
    return {file.stem: file for file in sorted(BUILT_IN.glob("*.toml"))}


def find_scenario(name: str | Path) -> Path:
    """The file of a built-in scenario, or else the path itself."""
    file = built_in().get(str(name), Path(name))
    if not file.is_file():
        raise SettingsError(f"{name} is neither a TOML file nor one of {', '.join(built_in())}")
    return file


def load_scenario(name: str | Path) -> Scenario:
    """Read a built-in scenario by name, or a TOML file."""
    file = find_scenario(name)
    try:
        return Scenario(**_keys_of(file))
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise SettingsError(f"{file}: {'; '.join(problems)}") from None
    except (OSError, ValueError) as error:
        raise SettingsError(f"cannot read the scenario in {file}: {error}") from None


def _keys_of(file: Path) -> dict[str, Any]:
    """A file's keys, over those of the built-in scenario that its `extends` names."""
    keys = tomllib.loads(file.read_text("utf-8-sig"))
    if "extends" not in keys:
        return keys
    if not (base := built_in().get(str(keys.pop("extends")))):
        raise SettingsError(f"{file}: extends must be one of {', '.join(built_in())}")
    return overlay(_keys_of(base), keys)
