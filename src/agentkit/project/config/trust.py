"""A project may be a stranger's clone: its risky settings wait for the user's word."""

import hashlib
import hmac
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import SecretStr
from pydantic_core import to_jsonable_python

from agentkit.errors import UntrustedError
from agentkit.i18n import _
from agentkit.project.config.layers import Layer
from agentkit.project.files.storage import read_json, write_json
from agentkit.project.files.workspace import Workspace
from agentkit.spec.settings import Options

_FORMAT = 1
_PATH_KEYS = (
    "readable_dirs",
    "writable_dirs",
    "extra_writable_dirs",
    "agent_files",
    "plugin_roots",
    "knowledge_dir",
    "sources_dir",
)


def risky_settings(layers: Iterable[Layer], workspace: Workspace) -> dict[str, Any]:
    """What these layers do that needs trust, by dotted key."""
    risky: dict[str, Any] = {}
    for layer in layers:
        if layer.origin in ("project", "run"):
            found = [*_powers(layer), *_outside_paths(layer, workspace, links_only=False)]
        elif layer.origin in ("defaults", "user"):
            # The setting is the user's own, but a link that it meets is the project's.
            found = list(_outside_paths(layer, workspace, links_only=True))
        else:
            found = []
        risky |= {layer.key(name): to_jsonable_python(value) for name, value in found}
    return risky


def untrusted(settings: Mapping[str, Any], workspace: Workspace) -> dict[str, Any]:
    """Those of the settings that the user has not accepted with these very values."""
    if not settings or trusts_everything(workspace):
        return {}
    accepted = _accepted(workspace)
    return {key: v for key, v in settings.items() if accepted.get(key) != _digest(v)}


def require_trust(
    layers: Iterable[Layer], workspace: Workspace, also: Mapping[str, Any] | None = None
) -> None:
    layers = list(layers)
    foreign = risky_settings([x for x in layers if x.origin == "run"], workspace)
    if foreign and not trusts_everything(workspace):
        raise UntrustedError(
            f"This run was begun elsewhere, with risky options:\n{listing(foreign)}\n"
            "To accept them, give them again as flags, or set AGENTKIT_TRUST=1.",
            {},
        )
    own = risky_settings([x for x in layers if x.origin != "run"], workspace)
    if waiting := untrusted({**own, **(also or {})}, workspace):
        raise UntrustedError(
            _(
                "{project} has settings that you have not trusted:\n{settings}\n"
                "Read them, then run `agentkit trust`. In CI, set AGENTKIT_TRUST=1.",
                project=workspace.root,
                settings=listing(waiting),
            ),
            waiting,
        )


def trusts_everything(workspace: Workspace) -> bool:
    return workspace.env.get("AGENTKIT_TRUST") == "1"


def accept(settings: Mapping[str, Any], workspace: Workspace) -> None:
    accepted = _accepted(workspace) | {key: _digest(value) for key, value in settings.items()}
    path = _record(workspace)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_json(path, {"project": str(workspace.root), "settings": accepted}, _FORMAT)


def revoke(workspace: Workspace) -> None:
    _record(workspace).unlink(missing_ok=True)


def listing(settings: Mapping[str, Any]) -> str:
    return "\n".join(f"  {key} = {json.dumps(value)}" for key, value in settings.items())


def seal(content: object, workspace: Workspace) -> str:
    """A mark that only this user can make, which tells their runs from one found in a clone.

    Empty where the user's folder cannot be written.
    """
    path = workspace.user_data_dir / "seal.key"
    with suppress(OSError):
        if not path.exists():
            _create_key(path)
        return hmac.new(path.read_bytes(), _digest(content).encode(), "sha256").hexdigest()
    return ""


def _create_key(path: Path) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f".tmp-{os.urandom(8).hex()}")
    draft.touch(mode=0o600)
    draft.write_bytes(os.urandom(32))
    with suppress(FileExistsError):  # Of two processes, the first one's key stands.
        path.hardlink_to(draft)
    draft.unlink()


def _powers(layer: Layer) -> Iterator[tuple[str, Any]]:
    options = layer.options
    if options.mode == "autonomous":
        yield "mode", options.mode
    for key in ("sandbox", "sandbox_domains", "skill_shell", "private_domains"):
        if getattr(options, key) != Options.model_fields[key].default:
            yield key, getattr(options, key)
    if options.rules.allow:
        yield "rules.allow", options.rules.allow
    for key, value in options.provider.model_dump(exclude_defaults=True).items():
        if key != "max_retries":
            yield f"provider.{key}", value
    for name, server in options.mcp_servers.items():
        yield f"mcp_servers.{name}", server.model_dump(exclude_defaults=True)
    for name, source in options.secrets.items():
        if source.value is None:
            yield f"secrets.{name}", source.model_dump(exclude_defaults=True)
    yield from _references("config", layer.config)


def _references(key: str, value: object) -> Iterator[tuple[str, Any]]:
    if isinstance(value, Mapping):
        if key != "config" and value.keys() & {"env", "keyring", "file"}:
            yield key, {k: SecretStr("") if k == "value" else v for k, v in value.items()}
        else:
            for name, item in value.items():
                yield from _references(f"{key}.{name}", item)
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from _references(f"{key}.{index}", item)


def _outside_paths(
    layer: Layer, workspace: Workspace, *, links_only: bool
) -> Iterator[tuple[str, Any]]:
    for key in _PATH_KEYS:
        paths = getattr(layer.options, key) or ()
        outside = [
            workspace.resolve(path)
            for path in ([paths] if isinstance(paths, Path) else paths)
            if not workspace.resolve(path).is_relative_to(workspace.root)
            and (not links_only or workspace.named(path).is_relative_to(workspace.root))
        ]
        if outside:
            yield key, outside


def _accepted(workspace: Workspace) -> dict[str, str]:
    path = _record(workspace)
    return dict(read_json(path, _FORMAT)["settings"]) if path.exists() else {}


def _record(workspace: Workspace) -> Path:
    return workspace.user_data_dir / "trust" / f"{_digest(str(workspace.root))[:32]}.json"


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
