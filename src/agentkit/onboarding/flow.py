"""The wizard, from its first question to the saved file."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from difflib import unified_diff
from typing import Any

from agentkit.errors import AgentkitError, UsageError
from agentkit.i18n import _
from agentkit.onboarding.document import ConfigFile, Key
from agentkit.onboarding.draft import Draft
from agentkit.onboarding.fields import ask_fields, checked
from agentkit.onboarding.host import ask_limits
from agentkit.onboarding.lists import as_list
from agentkit.onboarding.provider.questions import ask_provider
from agentkit.onboarding.provider.table import ProviderTable
from agentkit.project.config import trust
from agentkit.project.config.fields import is_secret, secret_source
from agentkit.project.config.layers import file_layers, make_layer
from agentkit.project.config.merge import ADDED_UP, as_table
from agentkit.project.files.workspace import Workspace
from agentkit.project.plugins.catalog import Entry
from agentkit.project.project import Project
from agentkit.project.secrets import keychain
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
    """Run the wizard, and return the agent that was set up.

    `given` holds the settings from the command line. With no `prompts`, only those are saved.
    """
    project = Project.load(workspace)
    if agent is None and prompts and len(project.catalog.names) > 1:
        agent = prompts.select(_("Which agent?"), project.catalog.choices())
    if agent is None and "config" in given:
        raise UsageError("Name the agent whose config this is: agentkit wizard AGENT --set …")
    agent = agent or "assistant"
    entry = project.catalog.find(agent)
    draft = Draft(ConfigFile(workspace.config_file), entry.spec.name)
    _take_flags(given, entry, draft, screen)
    provider = ProviderTable(draft, project.layers_for(entry, []), workspace, screen)
    if "provider" in given:
        provider.follow_flags()
    if prompts and given.get("provider", {}).keys().isdisjoint(("kind", "base_url", "api_key")):
        ask_provider(provider, prompts, screen)
    if prompts:
        ask_fields(entry.spec, draft, prompts)
        ask_limits(draft, prompts, workspace.root)
    _review_and_save(draft, prompts, screen)
    _trust_own_changes(draft, project)
    return agent


def _review_and_save(draft: Draft, prompts: Prompts | None, screen: Screen) -> None:
    """Show the change, and save it unless the person declines."""
    path = draft.file.path
    text = draft.file.with_changes(draft.changes)
    _show_change(draft.file.text, text, screen)
    if text == draft.file.text and not draft.secrets:
        screen.say(_("Nothing has changed."))
        return
    if prompts and not prompts.confirm(_("Save that to {path}?", path=path), default=True):
        raise AgentkitError(_("Nothing was saved."))
    for name, value in draft.secrets.items():
        keychain.put(name, value)
    draft.file.save(text)
    screen.say(_("Saved {path}.", path=path), "success")


def _take_flags(given: Mapping[str, Any], entry: Entry, draft: Draft, screen: Screen) -> None:
    """Put the flags in the draft, each with the type that its setting has."""
    fields = config_type(entry.spec).model_fields
    typed = as_table([make_layer("flags", "The command line", given)])
    secrets = _host_secrets(given, draft)
    for name, value in typed.pop("config", {}).items():
        if name in fields and is_secret(fields[name].annotation):
            secrets[draft.config_key(name)] = value
        else:
            draft.changes[draft.config_key(name)] = checked(entry.spec, name, value)
    for path, value in _leaves(typed):
        key = draft.host_key(*path)
        if _is_additive(path):
            combined = [*as_list(draft.file.get(key)), *value]
            value = list(dict.fromkeys(combined))
        if key not in secrets:
            draft.changes[key] = value
    for key, value in secrets.items():
        _take_secret(key, value, draft, screen)


def _host_secrets(given: Mapping[str, Any], draft: Draft) -> dict[Key, Any]:
    """The named secrets and the API key among the flags, by where each goes in the file."""
    secrets = {}
    for name, value in given.get("secrets", {}).items():
        secrets[draft.host_key("secrets", name)] = value
    if "api_key" in given.get("provider", {}):
        secrets[draft.host_key("provider", "api_key")] = given["provider"]["api_key"]
    return secrets


def _is_additive(path: Key) -> bool:
    """Whether a flag adds to the list in the file, as it does in a run."""
    return path[0] in ADDED_UP or path in (("rules", "deny"), ("rules", "ask"))


def _take_secret(key: Key, value: Any, draft: Draft, screen: Screen) -> None:
    """Put a reference to a secret in the file. A literal goes to the keychain, or nowhere."""
    dotted_key = ".".join(key)
    if isinstance(value, Mapping) and "value" not in value:
        source = secret_source(value, dotted_key)
        draft.changes[key] = source.model_dump(mode="json", exclude_unset=True)
    elif isinstance(value, str) and keychain.is_available():
        draft.keep_secret(key, value)
    else:
        warning = _(
            "{key} was not saved: a secret does not belong in the file, and there is no "
            'keychain to keep it. Refer to a variable instead, as {{ env = "NAME" }}.',
            key=dotted_key,
        )
        screen.say(warning, "warning")


def _leaves(table: Mapping[str, Any], parent: Key = ()) -> Iterator[tuple[Key, Any]]:
    """Each setting in nested tables, with its path. A secret's source counts as one setting."""
    for name, value in table.items():
        path = (*parent, name)
        is_secret_source = path == ("provider", "api_key") or parent == ("secrets",)
        if isinstance(value, dict) and not is_secret_source:
            yield from _leaves(value, path)
        else:
            yield path, value


def _show_change(old: str, new: str, screen: Screen) -> None:
    """Show a diff with no context and no old values, since the file may hold a literal secret."""
    diff = list(unified_diff(old.splitlines(), new.splitlines(), n=0, lineterm=""))
    for line in diff[2:]:  # After the `---` and `+++` headers.
        if line.startswith("+"):
            screen.say(line, "success")
        elif line.startswith("-"):
            screen.say(re.sub(r"""(=\s*)["'].*""", r'\1"…"', line), "error")


def _trust_own_changes(draft: Draft, project: Project) -> None:
    """Trust only the settings that the person gave: the rest of the file may be a stranger's."""
    changed = {".".join(key) for key in draft.changes}
    reloaded = replace(project, layers=file_layers(project.workspace))
    own = {}
    for key, value in reloaded.risky_settings().items():
        if key in changed or _is_whole_table_changed(key, value, changed):
            own[key] = value
    if own:
        trust.accept(own, project.workspace)


def _is_whole_table_changed(key: str, value: Any, changed: set[str]) -> bool:
    if not isinstance(value, dict):
        return False
    for path, _value in _leaves(value):
        dotted_key = ".".join((key, *path))
        if dotted_key not in changed:
            return False
    return True
