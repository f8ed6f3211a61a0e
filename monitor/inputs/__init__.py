"""From files, records and telemetry to batches of valid calls."""
