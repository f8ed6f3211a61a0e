"""What each service did in each minute, hour and day.

A call adds its weight to one cell: that of its service, its minute and its slot (`slots`). So a
commit writes at most one small row for it. When the open cells fill their table, `model` files them
in `archive`, which holds one compressed page (`pages`) for each minute, hour and day. `reading`
answers from the pages and the open cells together, and `targets` works out error budgets.
"""

from monitor.engine.history.model import PeriodTotals

__all__ = ["PeriodTotals"]
