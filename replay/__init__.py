"""Datasets, the replayer, the simulator, evaluations and benchmarks."""
