"""The slow lane: five published methods, as pure functions of the engine's sample of calls.

`scoring` gives every method's score for each service, and `explanation` answers questions about
one service. Both import River or pgmpy, which takes seconds; this module and `ranking` do not.
"""

METHOD_TITLES = {
    "ts": "Confusion-matrix ranking (TS%)",
    "tp": "Trust-based selection (TP%)",
    "dependency": "Dependency network",
    "bayesian": "Bayesian network",
    "lrmf": "Location and reputation factorization",
}
METHODS = tuple(METHOD_TITLES)
