"""Errors from the authors' own result files, to quote beside a run on the same cells."""

from collections.abc import Collection
from typing import Any

from replay.evaluations.scores.recordings import Recording

SIZES = {"dataset 1": (1, 339, 5825), "dataset 2": (64, 142, 4500)}
"""Slices, users and services."""
_AMF = "AMF", "online", "30 to 50 passes over each slice"
_NTF = "NTF", "batch", "sees later slices"
_LDCF = "LDCF", "batch", "its best epoch on the test cells"
_AFIL = "AFIL", "batch", "apparently its best epoch on the test cells"

FIGURES: dict[tuple[str, str], list[tuple]] = {  # method, kind, note, density, MAE, RMSE, MRE
    ("dataset 2", "response_time"): [
        (*_NTF, 0.05, 0.686),
        (*_AMF, 0.05, 0.677),
        ("PMF", "batch", "", 0.1, 0.831, 2.007),
        ("WSPred", "batch", "sees later slices", 0.1, 0.695, 1.628),
        (*_NTF, 0.1, 0.674, 1.576),
        (*_AMF, 0.1, 0.656, 1.836, 0.275),
        (*_NTF, 0.2, 0.666),
        (*_AMF, 0.2, 0.641),
    ],
    ("dataset 1", "response_time"): [
        ("UPCC", "batch", "", 0.05, 0.636),
        ("IPCC", "batch", "", 0.05, 0.634),
        ("UIPCC", "batch", "", 0.05, 0.625),
        ("PMF", "batch", "", 0.05, 0.569),
        ("LBR", "batch", "", 0.05, 0.550),
        (*_LDCF, 0.05, 0.405),
        (*_AFIL, 0.05, 0.353),
        (*_LDCF, 0.1, 0.380),
        (*_AFIL, 0.1, 0.325),
        (*_LDCF, 0.2, 0.352),
    ],
    ("dataset 1", "throughput"): [
        ("UIPCC", "batch", "", 0.05, 26.8),
        ("PMF", "batch", "", 0.05, 19.1),
        ("LBR", "batch", "", 0.05, 18.3),
        (*_LDCF, 0.05, 17.7),
    ],
}


def quoted(recording: Recording, target: str, densities: Collection[float]) -> list[dict[str, Any]]:
    """The figures at these densities, if the recording has all slices, users and services."""
    if SIZES.get(recording.source) != (recording.slices, *recording.shape):
        return []
    return [
        {"density": density, "method": method, "kind": kind}
        | {"mae": None, "rmse": None, "mre": None, "note": note}
        | dict(zip(("mae", "rmse", "mre"), errors, strict=False))
        for method, kind, note, density, *errors in FIGURES.get((recording.source, target), [])
        if density in densities
    ]
