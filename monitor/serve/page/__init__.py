"""The built-in page and the one-file report: the same views, rendered from templates."""

from monitor.serve.page.handlers import routes
from monitor.serve.page.problems import show_errors

__all__ = ["routes", "show_errors"]
