"""Prompt templates."""

import re
from pathlib import Path

from pydantic import SecretStr

from agentkit.errors import PluginError, nearest
from agentkit.spec.config import Config

_PLACEHOLDER = re.compile(r"\{\{\s*([A-Za-z_]\w*)\s*\}\}")


def prompt_file(prompt: Path, source: Path | None) -> Path:
    """Where a prompt's file is: a relative path starts beside the agent's own."""
    return source.parent / prompt if source else prompt


def render_prompt(prompt: str | Path, config: Config, source: Path | None) -> str:
    """Fill each `{{key}}` from the config, and fail on one that it lacks."""
    where = f"The prompt in {source}"
    if isinstance(prompt, Path):
        path = prompt_file(prompt, source)
        where = f"The prompt {path}"
        try:
            prompt = path.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError) as error:
            raise PluginError(f"{where} cannot be read as UTF-8 text: {error}") from error
    fields = dict(config)

    def fill(match: re.Match[str]) -> str:
        key = match[1]
        if key not in fields:
            raise PluginError(
                f"{where} uses {match[0]}, not a config field. {nearest(key, fields)}"
            )
        value = fields[key]
        if isinstance(value, SecretStr):
            raise PluginError(f"{where} uses {match[0]}, a secret. Use it inside a tool instead.")
        if isinstance(value, list | tuple):
            return ", ".join(map(str, value))
        if value is None:
            return ""
        return str(value)

    return _PLACEHOLDER.sub(fill, prompt)
