"""Queries over the monitors of one or several shards, shared by the API, the page and the CLI."""
