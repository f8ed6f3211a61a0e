"""What runs behind the HTTP server: a backend that takes calls and holds the engines."""
