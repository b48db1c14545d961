"""The sources of configuration, each read and checked on its own."""

import re
import tomllib
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pydantic import ValidationError

from agentkit.errors import UsageError
from agentkit.project.config.assignments import parse_assignments
from agentkit.project.config.mistakes import Location, dotted, explain
from agentkit.project.files.workspace import Workspace
from agentkit.spec.settings import Options

Origin = Literal["defaults", "user", "project", "variables", "run", "flags"]

MAX_CONFIG_BYTES = 2**20


@dataclass(frozen=True)
class Layer:
    """The settings from one source, such as a table in a file, the environment or the flags."""

    origin: Origin
    source: str
    """What to call it in a message."""
    options: Options
    config: Mapping[str, Any] = field(default_factory=dict, repr=False)
    """The agent's own fields, not yet checked."""
    agent: str | None = None
    """Set for an `[agents.NAME]` table."""

    def key(self, name: str) -> str:
        """A setting's full dotted key, as it is written in this layer's source."""
        return f"agents.{self.agent}.{name}" if self.agent else name


def make_layer(
    origin: Origin, source: str, table: Mapping[str, Any], agent: str | None = None
) -> Layer:
    """Validate a table of settings. A mistake raises a `UsageError` that names `source`."""
    keys = dict(table)
    prefix = f"agents.{agent}." if agent else ""
    config = keys.pop("config", {})
    if not isinstance(config, Mapping):
        raise UsageError(f"{source}: {prefix}config: should be a table.")

    def where(location: Location) -> str:
        return f"{source}: {prefix}{dotted(location)}"

    try:
        return Layer(origin, source, Options.model_validate(keys), config, agent)
    except ValidationError as error:
        raise UsageError(explain(error, Options, where)) from None


def file_layers(workspace: Workspace) -> list[Layer]:
    """Every table of the user's file and the project's, weakest first."""
    return [
        *layers_in("user", workspace.user_config_file),
        *layers_in("project", workspace.config_file),
    ]


def salvaged_layers(
    workspace: Workspace, keys: Collection[str]
) -> tuple[list[Layer], list[UsageError]]:
    """Those keys alone from the two files, whatever else is wrong, and why any were unreadable."""
    layers = []
    errors = []
    files: dict[Origin, Path] = {
        "user": workspace.user_config_file,
        "project": workspace.config_file,
    }
    for origin, path in files.items():
        try:
            top = read_toml(path)
            agents = top["agents"] if _is_table_of_tables(top.get("agents")) else {}
            for agent, table in {None: top, **agents}.items():
                wanted = {key: table[key] for key in keys if key in table}
                layers.append(make_layer(origin, str(path), wanted, agent))
        except UsageError as error:
            errors.append(error)
    return layers, errors


def variable_layer(env: Mapping[str, str], config_fields: Iterable[str] = ()) -> Layer:
    return make_layer("variables", "AGENTKIT_* variables", variables_table(env, config_fields))


def variables_table(env: Mapping[str, str], config_fields: Iterable[str] = ()) -> dict[str, Any]:
    """The settings in environment variables, not yet checked.

    For example `AGENTKIT_MODE`, `AGENTKIT_PROVIDER__BASE_URL` and `AGENTKIT_CONFIG__STORE`.
    """
    # A variable's name does not keep the case of the agent's field.
    config_keys = {f"config.{name}".lower(): f"config.{name}" for name in config_fields}
    pairs = []
    for name, value in env.items():
        if not (name.startswith("AGENTKIT_") and value):
            continue
        key = name.removeprefix("AGENTKIT_").lower().replace("__", ".")
        if key in config_keys:
            pairs.append(f"{config_keys[key]}={value}")
        elif key.partition(".")[0] in Options.model_fields:
            pairs.append(f"{key}={value}")
    return parse_assignments(pairs)


def read_config_text(path: Path) -> str:
    """Read a UTF-8 file of at most 1 MiB. A missing file reads as empty."""
    try:
        with path.open("rb") as file:  # A link to a device has no size to ask for.
            content = file.read(MAX_CONFIG_BYTES + 1)
        if len(content) > MAX_CONFIG_BYTES:
            raise UsageError(f"{path} is larger than 1 MiB. Is it the right file?")
        return content.decode("utf-8-sig")
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.") from None


def layers_in(origin: Origin, path: Path) -> Iterator[Layer]:
    """A layer for the file's top-level settings, then one for each `[agents.NAME]` table."""
    table = read_toml(path)
    if "config" in table:
        raise UsageError(f"{path}: config: an agent's own fields go under [agents.NAME.config].")
    if "agent" in table:
        raise UsageError(f"{path}: agent: unknown key. Did you mean 'agents'?")
    agents = table.pop("agents", {})
    if not _is_table_of_tables(agents):
        raise UsageError(f"{path}: agents: should hold one table for each agent, [agents.NAME].")
    yield make_layer(origin, str(path), table)
    for name, agent_table in agents.items():
        if "tokens" in agent_table:
            raise UsageError(
                f'{path}: agents.{name}.tokens: write [tokens.NAME], with agents = ["{name}"].'
            )
        yield make_layer(origin, str(path), agent_table, name)


def read_toml(path: Path) -> dict[str, Any]:
    text = read_config_text(path)
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        message = f"{path} is not valid TOML: {error}."
        is_about_backslash = re.search(r"hex value|Unescaped '\\'", str(error))
        if is_about_backslash:
            message += " In a path, use / on every system."
        if "\N{NO-BREAK SPACE}" in text:
            message += " It holds a non-breaking space: type that line's spaces again."
        raise UsageError(message) from None


def _is_table_of_tables(value: object) -> bool:
    return isinstance(value, dict) and all(isinstance(item, dict) for item in value.values())
