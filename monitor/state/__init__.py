"""Durable state: a snapshot and a log of what came after, behind one small store interface."""
