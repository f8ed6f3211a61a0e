"""Bayesian and dependency networks over discrete variables."""
