"""Durable state: a snapshot and a log of changes, behind one small store interface."""
