"""Evaluations of the monitor's own scores: predictions, trust and its interval, and choices."""
