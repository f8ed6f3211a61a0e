"""The built-in page and the one-file report: the same views, rendered from templates."""

from monitor.serve.page.handlers import routes

__all__ = ["routes"]
