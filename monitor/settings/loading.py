"""Merge the sources of settings."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic.v1.utils import deep_update
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from monitor.errors import SettingsError
from monitor.settings.schema import Settings


class _Environment(BaseSettings, Settings):  # type: ignore[misc]
    model_config = SettingsConfigDict(
        env_prefix="TRUSTMON_", env_nested_delimiter="_", env_nested_max_split=1
    )


def load_settings(path: Path | None = None, **options: dict[str, Any]) -> Settings:
    """Read the TOML file, then `TRUSTMON_TABLE_KEY` variables, then options; the later wins.

    Options come by table, and `None` means not given: `load_settings(serve={"listen": None})`.
    """
    given = {
        table: {key: value for key, value in values.items() if value is not None}
        for table, values in options.items()
    }
    try:
        written = tomllib.loads(path.read_text("utf-8-sig")) if path else {}
        return Settings(**deep_update(written, EnvSettingsSource(_Environment)(), given))
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise SettingsError("; ".join(problems)) from None
    except (OSError, ValueError) as error:
        raise SettingsError(f"cannot read the settings in {path}: {error}") from None
