"""Run the papers' original algorithms in Weka, on the same rows as ours, and count agreement."""

import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from monitor.errors import SettingsError, TrustmonError
from monitor.methods.networks import k2
from monitor.methods.networks.discretization import equal_frequency_cuts, mdl_cuts
from replay.datasets.wsdream import Dataset
from replay.evaluations.papers.classifiers import measurements
from replay.evaluations.papers.learners.batch import CLASSIFIERS
from replay.evaluations.report import Table

ORIGINALS = {
    "c45_tree": "trees.J48",
    "rep_tree": "trees.REPTree",
    "one_rule": "rules.OneR",
    "adaboost": "meta.AdaBoostM1",
    "bagging": "meta.Bagging",
    "logistic": "functions.Logistic",
    "binned_bayes": "bayes.BayesNet",
}
ROWS = 2000  # to learn from, and as many to test
K2_USERS, K2_BINS = 12, 4


def compare(dataset: Dataset, seed: int = 0) -> Table:
    """The fuzzy labels are too easy to tell algorithms apart, so the task here is a noisy one:
    from one user's call, whether the next user's call to the same service is within the median.
    """
    if not shutil.which("weka"):
        raise SettingsError("--weka needs the `weka` program: install Debian's package weka")
    values = measurements(dataset)
    features, following = values[:-1].reshape(-1, values.shape[-1]), values[1:, :, 0].ravel()
    usable = np.flatnonzero(~np.isnan(features[:, 0] + following))
    rows = np.random.default_rng(seed).permutation(usable)[: 2 * ROWS]
    features, labels = features[rows], (following[rows] <= np.median(following[rows])).astype(int)
    with TemporaryDirectory() as name:
        folder = Path(name)
        results = [
            *_classifiers(folder, features, labels),
            _discretization(folder, features, labels),
            _structure(folder, dataset.response_time[0, :K2_USERS].T),
        ]
    shares = dict.fromkeys(("agreement", "our_accuracy", "weka_accuracy"), ".1%")
    return Table("Agreement with Weka", results, shares)


def _classifiers(
    folder: Path, features: np.ndarray, labels: np.ndarray
) -> Iterator[dict[str, Any]]:
    half = len(labels) // 2
    _write(folder / "train.arff", features[:half], labels[:half])
    _write(folder / "test.arff", features[half:], labels[half:])
    for name, original in ORIGINALS.items():
        output = _run(folder, f"classifiers.{original}", "-t train.arff -T test.arff -p 0")
        theirs = np.array(re.findall(r"^ *\d+ +\d:\d +\d:(\d)", output, re.MULTILINE), int)
        ours = CLASSIFIERS[name]().fit(features[:half], labels[:half]).predict(features[half:])
        yield {
            "ours": name,
            "weka": original.partition(".")[2],
            "compared": f"{len(ours)} predictions",
            "agreement": (ours == theirs).mean(),
            "our_accuracy": (ours == labels[half:]).mean(),
            "weka_accuracy": (theirs == labels[half:]).mean(),
        }


def _discretization(folder: Path, features: np.ndarray, labels: np.ndarray) -> dict[str, Any]:
    _write(folder / "all.arff", features, labels)
    output = _run(folder, "filters.supervised.attribute.Discretize", "-i all.arff -c last")
    headers = re.findall(r"^@attribute x\d+ (.*)", output, re.MULTILINE)
    theirs = {
        (i, float(cut)) for i, bins in enumerate(headers) for cut in re.findall(r"-([\d.]+)]", bins)
    }
    ours = {
        (i, round(float(cut), 6)) for i, x in enumerate(features.T) for cut in mdl_cuts(x, labels)
    }
    return {"ours": "mdl", "weka": "Discretize"} | _overlap(ours, theirs, "cuts")


def _structure(folder: Path, times: np.ndarray) -> dict[str, Any]:
    """Each user is a variable and each service a row. Weka's K2 takes the class first."""
    codes = np.column_stack([np.searchsorted(equal_frequency_cuts(x, K2_BINS), x) for x in times.T])
    sizes = codes.max(axis=0) + 1
    _write(folder / "levels.arff", codes[:, :-1], codes[:, -1])
    search = "weka.classifiers.bayes.net.search.local.K2"
    options = f"-t levels.arff -no-cv -D -Q {search} -- -P 2 -N -S BAYES"
    families = re.findall(
        r"^x(\d+)\(\d+\):(.*)", _run(folder, "classifiers.bayes.BayesNet", options), re.MULTILINE
    )
    theirs = {(int(p[1:]), int(child)) for child, parents in families for p in parents.split()}
    ours = set(k2.search(codes, sizes, np.roll(np.arange(len(sizes)), 1).tolist(), 2))
    return {"ours": "k2", "weka": "K2"} | _overlap(ours, theirs, "edges")


def _overlap(ours: set, theirs: set, what: str) -> dict[str, Any]:
    either = len(ours | theirs)
    return {
        "compared": f"{either} {what}",
        "agreement": len(ours & theirs) / either if either else None,
    }


def _write(path: Path, features: np.ndarray, labels: np.ndarray) -> None:
    """An ARFF file in which whole numbers are nominal, and the class is last."""
    columns = [*features.T, labels]
    kinds = [
        str(set(range(c.max() + 1))).replace(" ", "") if c.dtype.kind == "i" else "numeric"
        for c in columns
    ]
    header = [
        "@relation calls",
        *(f"@attribute x{i} {kind}" for i, kind in enumerate(kinds)),
        "@data",
    ]
    np.savetxt(path, np.column_stack(columns), "%.10g", ",", header="\n".join(header), comments="")


def _run(folder: Path, program: str, options: str) -> str:
    command = ["weka", "-c", f"weka.{program}", "--", *options.split()]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode or not done.stdout.strip():
        raise TrustmonError(f"Weka's {program} failed: {done.stderr.strip()[:500]}")
    return done.stdout
