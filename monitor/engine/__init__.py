"""The fast lane: a row of compiled passes over each batch of calls. It does no I/O."""
