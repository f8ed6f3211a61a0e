"""Settings for the fuzzy terms and rules that label a call."""

from math import isfinite
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, ConfigDict, Field, model_validator

from monitor.settings.label_presets import PRESETS
from monitor.settings.section import Section

Input = Literal["response_time", "throughput"]
INPUTS: tuple[Input, ...] = ("response_time", "throughput")


def _check_corners(corners: tuple[float, ...]) -> tuple[float, ...]:
    if not 2 <= len(corners) <= 4:
        raise ValueError("write 2 numbers for an interval, 3 for a triangle or 4 for a trapezoid")
    if list(corners) != sorted(corners) or not corners[0] < corners[-1]:
        raise ValueError("write the corners in rising order")
    if len(corners) > 2 and (
        not isfinite(corners[1]) or isfinite(corners[-2]) != isfinite(corners[-1])
    ):
        raise ValueError("end a term that never falls with two infinities: [1, 2, inf, inf]")
    return corners


def _check_range(bounds: tuple[float, float]) -> tuple[float, float]:
    if bounds[0] >= bounds[1]:
        raise ValueError("write the minimum, then a larger maximum")
    return bounds


Corners = Annotated[
    tuple[Annotated[float, Field(ge=0, allow_inf_nan=True)], ...], AfterValidator(_check_corners)
]
Range = Annotated[tuple[float, float], AfterValidator(_check_range)]


class Rule(Section):
    """One `[[labels.rules]]` entry."""

    response_time: str | None = None
    """The term that response time must be in. Unset: any."""

    operator: Literal["and", "or"] = "and"
    """How the two conditions are joined."""

    throughput: str | None = None
    """The term that throughput must be in. Unset: any."""

    trust: Literal["low", "medium", "high"]
    """The rule's verdict. Only `high` makes a call good."""


class LabelsSettings(Section):
    """The `[labels]` table."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    preset: Literal["three_terms", "takagi_sugeno", "six_rules"] = "three_terms"
    """Where `scale`, `inference`, `terms` and `rules` come from, unless they are written here."""

    scale: Literal["objective", "min_max"] = "objective"
    """What terms measure. `objective`: response time over its objective, and the throughput
    objective over throughput, so 1 is just good enough. `min_max`: the place in a range, 0 to 1."""

    response_time_range: Range = (0, 20)
    """For `min_max`, the seconds that become 0 and 1."""

    throughput_range: Range = (0, 1000)
    """For `min_max`, the kbit/s that become 0 and 1."""

    inference: Literal["strongest", "weighted_average"] = "strongest"
    """`strongest`: the rule that fires most decides. `weighted_average` (Takagi-Sugeno): the
    verdicts count 0, 0.5 and 1, and their average by firing strength must reach 0.75."""

    terms: dict[Input, Annotated[dict[str, Corners], Field(min_length=1, max_length=32)]] = {}
    """For each input, named terms: an interval (from, to], a triangle or a trapezoid."""

    rules: list[Rule] = Field(default=[], min_length=1, max_length=1024)
    """The rules. A call that fires none is not good."""

    @model_validator(mode="before")
    @classmethod
    def _start_from_preset(cls, written: Any) -> Any:
        if not isinstance(written, dict):
            return written
        preset = PRESETS.get(str(written.get("preset")), PRESETS["three_terms"])
        terms = written.get("terms", {})
        return (
            preset
            | written
            | {"terms": preset["terms"] | terms if isinstance(terms, dict) else terms}
        )

    @model_validator(mode="after")
    def _check_rules(self) -> Self:
        for number, rule in enumerate(self.rules, 1):
            if rule.response_time is None and rule.throughput is None:
                raise ValueError(f"rule {number} needs a response_time or a throughput term")
            for name in INPUTS:
                if (term := getattr(rule, name)) not in (None, *self.terms[name]):
                    raise ValueError(
                        f"rule {number} names the {name} term {term!r}, which is not one of"
                        f" {', '.join(self.terms[name])}: define it, or write your own rules"
                    )
        if all(rule.trust != "high" for rule in self.rules):
            raise ValueError('no call could be good: give a rule trust = "high"')
        return self
