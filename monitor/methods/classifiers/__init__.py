"""Classifiers of labelled calls, and the confusion counts that rank services."""
