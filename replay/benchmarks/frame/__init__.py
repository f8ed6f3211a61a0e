"""What the cases share: inputs, clocks, the River peer and the form of a result."""

from replay.benchmarks.frame.bench import Bench, plain_environment
from replay.benchmarks.frame.results import Peer, Result

__all__ = ["Bench", "Peer", "Result", "plain_environment"]
