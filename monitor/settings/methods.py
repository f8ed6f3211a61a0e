"""Settings for the slow lane's published methods."""

from typing import Literal

from pydantic import Field, field_validator

from monitor.settings.section import Section

Classifier = Literal[
    "hoeffding_tree", "adaptive_tree", "stump", "adaboost", "bagging", "logistic", "naive_bayes"
]


class MethodsSettings(Section):
    """The `[methods]` table."""

    enabled: bool = True
    """Whether a server runs the methods. Without them it has no `method` and no explanations."""

    interval: float = Field(default=30.0, gt=0)
    """The seconds that a server rests between two runs of the methods."""

    ts_classifier: Classifier = "hoeffding_tree"
    """The River classifier whose confusion counts give TS%."""

    tp_classifier: Classifier = "hoeffding_tree"
    """The River classifier whose confusion counts give TP%."""

    discretization: Literal["equal_frequency", "mdl"] = "equal_frequency"
    """How the Bayesian network that scores services cuts numbers into bins."""

    preferences: dict[str, float] = {"response_time": 1, "availability": 1, "throughput": 1}
    """The weights of the dependency network's trust. A number in `context` can have one too:
    positive if more is better, negative if less is."""

    @field_validator("preferences")
    @classmethod
    def _weigh_something(cls, preferences: dict[str, float]) -> dict[str, float]:
        if not any(preferences.values()):
            raise ValueError("give at least one variable a weight other than 0")
        for name in ("response_time", "availability", "throughput"):
            if preferences.get(name, 0) < 0:
                raise ValueError(f"the weight of {name} says how much it matters: make it positive")
        return preferences
