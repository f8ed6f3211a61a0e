"""Follow a growing log, and pass on each of its calls once."""
