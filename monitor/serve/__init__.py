"""The HTTP server: the API, the metrics and the page."""
