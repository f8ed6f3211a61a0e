"""The peer: the monitor that one would assemble from River's parts."""

import math
from collections import defaultdict

import pyarrow as pa
from river import drift, reco, tree

Call = tuple[str, str, float, bool]


def as_rows(calls: pa.Table) -> list[Call]:
    """Unpack calls beforehand, so that the peer is timed on its models alone."""
    columns = (calls[name].to_pylist() for name in ("user", "service", "response_time", "ok"))
    return list(zip(*columns, strict=True))


class RiverPipeline:
    """Biased matrix factorization, a Hoeffding tree and a Page-Hinkley detector a service.

    The tree gets a single feature, the least work that it can be given.
    """

    def __init__(self, seed: int = 0) -> None:
        self.factors = reco.BiasedMF(n_factors=10, seed=seed)
        self.classifier = tree.HoeffdingTreeClassifier()
        self.detectors: dict[str, drift.PageHinkley] = defaultdict(drift.PageHinkley)

    def observe(self, calls: list[Call]) -> None:
        """Predict each call, then learn from it."""
        for user, service, seconds, ok in calls:
            good = ok and seconds <= 1.0
            features = {"expected": self.factors.predict_one(user, service)}
            self.classifier.predict_proba_one(features)
            self.factors.learn_one(user, service, math.log1p(seconds))
            self.classifier.learn_one(features, good)
            self.detectors[service].update(good)

    def predict(self, pairs: list[tuple[str, str]]) -> None:
        """Forecast each pair's response time and its chance of a good call."""
        for user, service in pairs:
            self.classifier.predict_proba_one({"expected": self.factors.predict_one(user, service)})
