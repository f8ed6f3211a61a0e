"""Every setting, read from a TOML file, `TRUSTMON_*` variables and command-line options."""

from monitor.settings.loading import load_settings
from monitor.settings.schema import Settings

__all__ = ["Settings", "load_settings"]
