"""Experiments that measure the monitor's accuracy beside its peers."""
