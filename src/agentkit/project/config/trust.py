"""Trust: a project may be a stranger's clone, so the user must accept its risky settings."""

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
from agentkit.spec.settings import Notify, Options
from agentkit.spec.tables import SecretSource

_FORMAT = 1
_PATH_KEYS = (
    "readable_dirs",
    "writable_dirs",
    "extra_writable_dirs",
    "sandbox_readable",
    "agent_files",
    "plugin_roots",
    "knowledge_dir",
    "sources_dir",
)
# Not `price`: a low one would stretch the budget.
_HARMLESS_PROVIDER_KEYS = ("max_retries", "context_tokens", "max_output_tokens", "stall_timeout")


def risky_settings(layers: Iterable[Layer], workspace: Workspace) -> dict[str, Any]:
    """The settings in these layers that need trust, by dotted key."""
    risky: dict[str, Any] = {}
    for layer in layers:
        found: list[tuple[str, Any]] = []
        if layer.origin in ("project", "run"):
            found += _privileged_settings(layer)
            found += _outside_paths(layer, workspace, links_only=False)
        elif layer.origin in ("defaults", "user"):
            # The setting is the user's own, but a link that it meets is the project's.
            found += _outside_paths(layer, workspace, links_only=True)
        for name, value in found:
            risky[layer.key(name)] = to_jsonable_python(value)
    return risky


def notify_settings(layers: Iterable[Layer]) -> dict[str, Any]:
    """Those of the risky settings that say where notifications go."""
    risky = {}
    for layer in layers:
        if layer.origin == "project":
            for name, value in _destinations(layer.options.notify):
                risky[layer.key(name)] = to_jsonable_python(value)
    return risky


def token_settings(layers: Iterable[Layer]) -> dict[str, Any]:
    """Those of the risky settings that say who may call `agentkit serve`."""
    risky: dict[str, Any] = {}
    for layer in layers:
        if layer.origin == "project":
            risky |= to_jsonable_python(dict(_tokens(layer.options)))
    return risky


def untrusted(settings: Mapping[str, Any], workspace: Workspace) -> dict[str, Any]:
    """Those of the settings that the user has not accepted with exactly these values."""
    if not settings or trusts_everything(workspace):
        return {}
    accepted = _accepted_digests(workspace)
    waiting = {}
    for key, value in settings.items():
        if accepted.get(key) != _digest(value):
            waiting[key] = value
    return waiting


def require_trust(
    layers: Iterable[Layer], workspace: Workspace, also: Mapping[str, Any] | None = None
) -> None:
    """Raise `UntrustedError` unless every risky setting in the layers and in `also` is trusted.

    The options saved with a run that began elsewhere cannot be accepted by `agentkit trust`.
    """
    run_layers = []
    local_layers = []
    for layer in layers:
        if layer.origin == "run":
            run_layers.append(layer)
        else:
            local_layers.append(layer)

    foreign = risky_settings(run_layers, workspace)
    if foreign and not trusts_everything(workspace):
        raise UntrustedError(
            f"This run was begun elsewhere, with risky options:\n{listing(foreign)}\n"
            "To accept them, give them again as flags, or set AGENTKIT_TRUST=1.",
            {},
        )

    local = risky_settings(local_layers, workspace)
    local.update(also or {})
    if waiting := untrusted(local, workspace):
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
    """Record that the user trusts these settings, with these values, in this project."""
    accepted = _accepted_digests(workspace)
    for key, value in settings.items():
        accepted[key] = _digest(value)
    path = _record_path(workspace)
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    write_json(path, {"project": str(workspace.root), "settings": accepted}, _FORMAT)


def revoke(workspace: Workspace) -> None:
    """Forget everything that the user accepted in this project."""
    _record_path(workspace).unlink(missing_ok=True)


def listing(settings: Mapping[str, Any]) -> str:
    """The settings as indented `key = value` lines, for the user to read."""
    return "\n".join(f"  {key} = {json.dumps(value)}" for key, value in settings.items())


def seal(content: object, workspace: Workspace) -> str:
    """An HMAC that only this user can make, which tells their runs from one found in a clone.

    Empty where the user's folder cannot be written.
    """
    path = workspace.user_data_dir / "seal.key"
    with suppress(OSError):
        if not path.exists():
            _create_key(path)
        return hmac.new(path.read_bytes(), _digest(content).encode(), "sha256").hexdigest()
    return ""


def _create_key(path: Path) -> None:
    """Write a random key, so that no other process can see it half written."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f".tmp-{os.urandom(8).hex()}")
    draft.touch(mode=0o600)
    draft.write_bytes(os.urandom(32))
    with suppress(FileExistsError):  # Of two processes, the first one's key stands.
        path.hardlink_to(draft)
    draft.unlink()


def _privileged_settings(layer: Layer) -> Iterator[tuple[str, Any]]:
    """The settings that loosen a limit, send data out, run a program or fetch a secret."""
    options = layer.options
    if options.mode == "autonomous":
        yield "mode", options.mode
    for key in ("sandbox", "sandbox_domains", "skill_shell", "private_domains"):
        if getattr(options, key) != Options.model_fields[key].default:
            yield key, getattr(options, key)
    if options.rules.allow:
        yield "rules.allow", options.rules.allow
    for key, value in options.provider.model_dump(exclude_defaults=True).items():
        if key not in _HARMLESS_PROVIDER_KEYS:
            yield f"provider.{key}", value
    for name, server in options.mcp_servers.items():
        yield f"mcp_servers.{name}", server.model_dump(exclude_defaults=True)
    for name, source in options.secrets.items():
        if source.value is None:
            yield f"secrets.{name}", source.model_dump(exclude_defaults=True)
    yield from _tokens(options)
    yield from _destinations(options.notify)
    yield from _secret_references("config", layer.config)


def _tokens(options: Options) -> Iterator[tuple[str, Any]]:
    """The tokens, each of which lets someone in. A digest stands for one that is written out."""
    for name, token in options.tokens.items():
        shown = token.model_dump(exclude_defaults=True)
        if token.secret.value is not None:
            shown["secret"] = f"sha256 {_digest(token.secret.value.get_secret_value())[:32]}"
        yield f"tokens.{name}", shown


def _destinations(notify: Notify) -> Iterator[tuple[str, Any]]:
    """The settings that send a run's words out, run a program, or say where to sign in."""
    if notify.urls:
        yield "notify.urls", [_shown_address(source) for source in notify.urls]
    if notify.command:
        yield "notify.command", notify.command
    if notify.link:
        yield "notify.link", notify.link


def _shown_address(source: SecretSource) -> object:
    """An address is a secret, so a digest stands for it. Any change to it still voids the trust."""
    if source.value is None:
        return source.model_dump(exclude_defaults=True)
    url = source.value.get_secret_value()
    service = url[: url.find("://") + 1]
    return f"{service}//… (sha256 {_digest(url)[:32]})"


def _secret_references(key: str, value: object) -> Iterator[tuple[str, Any]]:
    """The tables, at any depth, that refer to a variable, the keychain or a file."""
    if isinstance(value, Mapping):
        is_reference = key != "config" and value.keys() & {"env", "keyring", "file"}
        if is_reference:
            reference = dict(value)
            if "value" in reference:  # The reference is shown to the user, so hide this.
                reference["value"] = SecretStr("")
            yield key, reference
        else:
            for name, item in value.items():
                yield from _secret_references(f"{key}.{name}", item)
    elif isinstance(value, list | tuple):
        for index, item in enumerate(value):
            yield from _secret_references(f"{key}.{index}", item)


def _outside_paths(
    layer: Layer, workspace: Workspace, *, links_only: bool
) -> Iterator[tuple[str, Any]]:
    """Each path setting that leads outside the project, with the real paths that it leads to.

    With `links_only`, a path counts only if it seems to be inside and a link takes it out.
    """
    for key in _PATH_KEYS:
        paths = getattr(layer.options, key) or ()
        if isinstance(paths, Path):
            paths = [paths]
        outside = []
        for path in paths:
            real = workspace.resolve(path)
            if real.is_relative_to(workspace.root):
                continue
            if links_only and not workspace.named(path).is_relative_to(workspace.root):
                continue
            outside.append(real)
        if outside:
            yield key, outside


def _accepted_digests(workspace: Workspace) -> dict[str, str]:
    """For each key that the user accepted in this project, the digest of its value."""
    path = _record_path(workspace)
    if not path.exists():
        return {}
    return dict(read_json(path, _FORMAT)["settings"])


def _record_path(workspace: Workspace) -> Path:
    project_id = _digest(str(workspace.root))[:32]
    return workspace.user_data_dir / "trust" / f"{project_id}.json"


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
