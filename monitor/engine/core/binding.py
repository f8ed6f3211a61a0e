"""A kernel that holds on to its tables, since looking them up would outlast one call's work."""

from collections.abc import Callable
from functools import partial
from typing import Any


class Binding:
    """`run` calls the kernel with the arrays that `arguments` gave, and then with its own.

    Its own must have the same types every time, as numba checks only the first.
    """

    def __init__(self, kernel: Any, arguments: Callable[[], tuple]) -> None:
        self._kernel, self._arguments = kernel, arguments
        self.run: Callable[..., Any] = self._bind

    def release(self) -> None:
        """Let go of the arrays, which may no longer be the tables'."""
        self.run = self._bind

    def _bind(self, *own: Any) -> Any:
        arguments = self._arguments()
        result = self._kernel(*arguments, *own)
        only, *others = self._kernel.overloads.values()
        self.run = partial(self._kernel if others else only.entry_point, *arguments)
        return result
