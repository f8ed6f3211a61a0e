"""Durable state: a log of commits, behind one small store interface."""
