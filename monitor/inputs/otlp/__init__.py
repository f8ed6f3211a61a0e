"""OpenTelemetry traces, whose client spans are calls."""
