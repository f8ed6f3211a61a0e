"""The built-in terms and rules, each written as its `[labels]` table would be."""

from itertools import product
from math import inf
from typing import Any

# Over a shortfall. The last two terms cross at 1, so the label turns exactly at the objective.
_THREE = {
    "amazing": (0, 0, 0.25, 0.75),
    "acceptable": (0.25, 0.75, 1.25),
    "non_acceptable": (0.75, 1.25, inf, inf),
}
_FIVE = {
    "very_low": (0, 0.2),
    "low": (0.2, 0.4),
    "medium": (0.4, 0.6),
    "high": (0.6, 0.8),
    "very_high": (0.8, 1),
}


def _rule(response_time: str, operator: str, throughput: str, trust: str) -> dict[str, str]:
    return {
        "response_time": response_time,
        "operator": operator,
        "throughput": throughput,
        "trust": trust,
    }


# Hasnain and others, "Machine learning methods for trust-based selection of web services". Its
# five rules agree with this table, which has one for each of the nine pairs of terms.
_THREE_TERMS = {
    "scale": "objective",
    "terms": {"response_time": _THREE, "throughput": _THREE},
    "rules": [
        _rule(a, "and", b, ("high", "medium", "low")[(a, b).count("non_acceptable")])
        for a, b in product(_THREE, _THREE)
    ],
}

PRESETS: dict[str, dict[str, Any]] = {
    "three_terms": _THREE_TERMS | {"inference": "strongest"},
    "takagi_sugeno": _THREE_TERMS | {"inference": "weighted_average"},
    # Hasnain and others, 2020, as printed.
    "six_rules": {
        "scale": "min_max",
        "inference": "weighted_average",
        "terms": {"response_time": _FIVE, "throughput": _FIVE},
        "rules": [
            _rule("very_low", "or", "very_high", "high"),
            _rule("low", "or", "high", "high"),
            _rule("medium", "and", "medium", "low"),
            _rule("high", "and", "low", "low"),
            _rule("very_high", "and", "very_low", "low"),
            _rule("high", "and", "medium", "low"),
        ],
    },
}
