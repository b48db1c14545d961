"""The language and the theme for a command that runs no agent, such as `inbox`.

Only these two keys are checked. That is quicker, and works when the rest of the config is wrong.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from agentkit.errors import UsageError
from agentkit.project.config.language import choose_language
from agentkit.project.config.layers import read_toml, variables_table
from agentkit.project.files.workspace import Workspace
from agentkit.spec.settings import Appearance, Role


def language_and_theme(project: Path | None, flag: str | None) -> tuple[str, dict[Role, str]]:
    """By the user's file, the project's, the variables, and then the `--language` flag."""
    languages = []
    theme: dict[Role, str] = {}
    for table in _tables(project):
        given = {key: table[key] for key in Appearance.model_fields if key in table}
        if given:
            with suppress(ValidationError):  # A command that reads the whole config reports it.
                appearance = Appearance.model_validate(given)
                languages.append(appearance.language)
                theme |= appearance.theme
    return choose_language([*languages, flag], os.environ).code, theme


def _tables(project: Path | None) -> Iterator[Mapping[str, Any]]:
    """Those that can be read, weakest first."""
    with suppress(UsageError):
        workspace = Workspace.find(project)
        yield read_toml(workspace.user_config_file)
        yield read_toml(workspace.config_file)
    with suppress(UsageError):
        yield variables_table(os.environ)
