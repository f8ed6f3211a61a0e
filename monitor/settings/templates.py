"""The conditions and templates that rules and log formats are written in."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


def _pattern(value: object) -> object:
    if isinstance(value, dict):
        raise ValueError('a field whose name has dots needs quotes, as in "url.path"')
    return str(value) if isinstance(value, int) else value


def _template(value: str) -> str:
    if set("{}") & set(PLACEHOLDER.sub("", value)):
        raise ValueError("each { needs a field's name and a }")
    return value


Match = dict[str, Annotated[re.Pattern[str], BeforeValidator(_pattern)]]
Template = Annotated[str, Field(min_length=1), AfterValidator(_template)]
