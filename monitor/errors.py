"""Errors that a user can act on. The command line prints them without a traceback."""


class TrustmonError(Exception):
    """A problem whose message names the cause and the next step."""


class SettingsError(TrustmonError, ValueError):
    """A setting or an option is wrong."""


class InputError(TrustmonError, ValueError):
    """An input is unreadable as a whole. A bad row is a rejection instead."""


class TooLargeError(InputError):
    """An input is past a stated limit."""


class NotFoundError(InputError):
    """A query names something that the monitor does not know."""


class StateError(TrustmonError):
    """Stored state cannot be used, and was left untouched."""


class UnavailableError(TrustmonError):
    """Nothing was lost, and the same request can succeed later."""


class OverloadedError(UnavailableError):
    """Calls arrive faster than they can be learned."""
