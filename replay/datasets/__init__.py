"""Published measurements, as arrays and as streams of calls."""
