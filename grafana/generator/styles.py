"""How each kind of number is shown: its unit, its range and the colours of its thresholds."""

from dataclasses import dataclass, field

from grafana_foundation_sdk.builders.dashboard import ThresholdsConfig
from grafana_foundation_sdk.models import dashboard as model

from monitor.engine.scores.verdict import STATES
from monitor.formats import FAIR_TRUST, GOOD_TRUST, POOR_TRUST, STATE_TONES


@dataclass(frozen=True)
class Style:
    """A value takes the colour of the last step that it has reached, or else `colour`."""

    unit: str = "short"
    decimals: int | None = None
    limits: tuple[float, float] | None = None
    colour: str = "text"
    steps: dict[float, str] = field(default_factory=dict)
    words: dict[int, str] = field(default_factory=dict)

    def thresholds(self) -> ThresholdsConfig:
        steps = [(None, self.colour), *self.steps.items()]
        return (
            ThresholdsConfig()
            .mode(model.ThresholdsMode.ABSOLUTE)
            .steps([model.Threshold(value=start, color=colour) for start, colour in steps])
        )

    def mappings(self) -> list[model.ValueMapping]:
        words = {str(key): model.ValueMappingResult(text=word) for key, word in self.words.items()}
        return [model.ValueMap(options=words)] if words else []


_TONES = {POOR_TRUST: "orange", FAIR_TRUST: "yellow", GOOD_TRUST: "green"}
TRUST = Style("percentunit", 2, (0, 1), "red", _TONES)
REPUTATION = Style("none", 2, (0, 1), "red", {0.25: "orange", 0.5: "green"})
SHARE = Style("percentunit", 2, (0, 1))
AVAILABILITY = Style("percentunit", 3, colour="red", steps={0.95: "orange", 0.99: "text"})
BUDGET = Style("percentunit", 0, colour="red", steps={0: "orange", 0.25: "green"})
BAD_SHARE = Style("percentunit", 2, colour="green", steps={0.01: "orange", 0.1: "red"})
CHANGE = Style("percentunit", 1, colour="red", steps={-0.1: "orange", -0.02: "text", 0.02: "green"})
GAP = Style("percentunit", 1, colour="orange", steps={-0.05: "text", 0.05: "orange"})
COUNT = Style("locale", 0)
PROBLEMS = Style("locale", 0, colour="green", steps={1: "red"})
WARNINGS = Style("locale", 0, colour="green", steps={1: "orange"})
NUMBER = Style("none", 3)
SECONDS = Style("s")
AGE = Style("s", 0, colour="green", steps={60: "orange", 300: "red"})
CALL_RATE = Style("reqps")
BYTES = Style("bytes")
READINESS = Style("none", colour="red", steps={1: "green"}, words={0: "Not ready", 1: "Ready"})
_COLOURS = {"good": "green", "neutral": "text", "warning": "orange", "critical": "red"}
STATE = Style(
    "none",
    steps={position: _COLOURS[STATE_TONES[state]] for position, state in enumerate(STATES)},
    words=dict(enumerate(STATES)),
)
SPEED = Style("suffix:x", 1)
