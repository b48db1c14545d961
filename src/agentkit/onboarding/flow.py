"""The wizard, from its first question to the saved file."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from difflib import unified_diff
from typing import Any

from agentkit.errors import AgentkitError, UsageError
from agentkit.i18n import _
from agentkit.onboarding.document import ConfigFile, Key
from agentkit.onboarding.draft import Draft
from agentkit.onboarding.fields import ask_fields, checked
from agentkit.onboarding.host import ask_limits, ask_provider
from agentkit.project.config import trust
from agentkit.project.config.fields import is_secret, secret_source
from agentkit.project.config.layers import file_layers, make_layer
from agentkit.project.config.merge import ADDED_UP, as_table, merge
from agentkit.project.files.workspace import Workspace
from agentkit.project.plugins.catalog import Entry
from agentkit.project.secrets import keychain
from agentkit.project.secrets.provider import find_credentials
from agentkit.project.secrets.vault import Vault
from agentkit.project.setup import Project
from agentkit.spec.agent import config_type
from agentkit.terminal.prompts import Prompts
from agentkit.terminal.screen import Screen


def set_up_project(
    workspace: Workspace,
    agent: str | None,
    given: Mapping[str, Any],
    prompts: Prompts | None,
    screen: Screen,
) -> str:
    """Returns the agent that was set up. With no `prompts`, only what is given is saved."""
    project = Project.load(workspace)
    if agent is None and prompts and len(project.catalog.names) > 1:
        agent = prompts.select(_("Which agent?"), project.catalog.choices())
    if agent is None and "config" in given:
        raise UsageError("Name the agent whose config this is: agentkit wizard AGENT --set …")
    entry = project.catalog.find(agent := agent or "assistant")
    draft = Draft(ConfigFile(workspace.config_file), entry.spec.name)
    _take(given, entry, draft, screen)
    if prompts:
        ask_provider(draft, prompts, _credentials(project, entry))
        ask_fields(entry.spec, draft, prompts)
        ask_limits(draft, prompts, workspace.root)
    text = draft.file.with_changes(draft.changes)
    _show_change(draft.file.text, text, screen)
    if text == draft.file.text and not draft.secrets:
        screen.say(_("Nothing has changed."))
    elif prompts and not prompts.confirm(
        _("Save that to {path}?", path=workspace.config_file), default=True
    ):
        raise AgentkitError(_("Nothing was saved."))
    else:
        for name, value in draft.secrets.items():
            keychain.put(name, value)
        draft.file.save(text)
        screen.say(_("Saved {path}.", path=workspace.config_file), "success")
    _trust_what_was_said(draft, project)
    return agent


def _take(given: Mapping[str, Any], entry: Entry, draft: Draft, screen: Screen) -> None:
    """Put the flags in the draft, each with the type that its setting has."""
    fields = config_type(entry.spec).model_fields
    typed = as_table([make_layer("flags", "The command line", given)])
    secrets = {draft.host_key("secrets", name): v for name, v in given.get("secrets", {}).items()}
    if "api_key" in given.get("provider", {}):
        secrets[draft.host_key("provider", "api_key")] = given["provider"]["api_key"]
    for name, value in typed.pop("config", {}).items():
        if name in fields and is_secret(fields[name].annotation):
            secrets[draft.config_key(name)] = value
        else:
            draft.changes[draft.config_key(name)] = checked(entry.spec, name, value)
    for path, value in _leaves(typed):
        key = draft.host_key(*path)
        if path[0] in ADDED_UP or path in (("rules", "deny"), ("rules", "ask")):  # As in a run.
            current = draft.file.get(key) or []
            value = list(
                dict.fromkeys([*([current] if isinstance(current, str) else current), *value])
            )
        if key not in secrets:
            draft.changes[key] = value
    for key, value in secrets.items():
        if isinstance(value, Mapping) and "value" not in value:
            draft.changes[key] = secret_source(value, ".".join(key)).model_dump(
                mode="json", exclude_unset=True
            )
        elif isinstance(value, str) and keychain.is_available():
            draft.keep_secret(key, value)
        else:
            warning = _(
                "{key} was not saved: a secret does not belong in the file, and there is no "
                'keychain to keep it. Refer to a variable instead, as {{ env = "NAME" }}.',
                key=".".join(key),
            )
            screen.say(warning, "warning")


def _leaves(table: Mapping[str, Any], at: Key = ()) -> Iterator[tuple[Key, Any]]:
    for key, value in table.items():
        is_secret_source = (*at, key) == ("provider", "api_key") or at == ("secrets",)
        if isinstance(value, dict) and not is_secret_source:
            yield from _leaves(value, (*at, key))
        else:
            yield (*at, key), value


def _credentials(project: Project, entry: Entry) -> str | None:
    layers = project.layers_for(entry, [])
    waiting = trust.untrusted(trust.risky_settings(layers, project.workspace), project.workspace)
    if not any("provider." in key for key in waiting):
        with suppress(UsageError):
            return find_credentials(
                merge(layers, project.workspace.root), Vault(project.workspace)
            ).description
    return None


def _show_change(old: str, new: str, screen: Screen) -> None:
    # With no context and no old values, since the file may hold a secret as a literal.
    for line in list(unified_diff(old.splitlines(), new.splitlines(), n=0, lineterm=""))[2:]:
        if line.startswith("+"):
            screen.say(line, "success")
        elif line.startswith("-"):
            screen.say(re.sub(r"""(=\s*)["'].*""", r'\1"…"', line), "error")


def _trust_what_was_said(draft: Draft, project: Project) -> None:
    """Only that: the rest of the file may be a stranger's."""
    said = {".".join(key) for key in draft.changes}
    risky = replace(project, layers=file_layers(project.workspace)).risky_settings()
    if own := {
        key: value for key, value in risky.items() if key in said or _is_all_said(key, value, said)
    }:
        trust.accept(own, project.workspace)


def _is_all_said(key: str, value: Any, said: set[str]) -> bool:
    return isinstance(value, dict) and all(
        f"{key}.{'.'.join(at)}" in said for at, _value in _leaves(value)
    )
