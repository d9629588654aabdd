"""Each stage's own settings. They import nothing heavy, since the command line loads them to start."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Effort = Literal["quick", "standard", "thorough"]


class Options(BaseModel):
    """A misspelt setting is an error, and a field's docstring is its description in every form."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, coerce_numbers_to_str=True)
