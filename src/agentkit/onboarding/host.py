"""The wizard's questions about the host: a provider, paths to deny, and a budget."""

from collections.abc import Callable
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path

from agentkit.errors import UsageError
from agentkit.i18n import _
from agentkit.onboarding.draft import Draft
from agentkit.onboarding.lists import as_list, comma_separated
from agentkit.project.config.layers import make_layer
from agentkit.terminal.prompts import Check, Prompts

_USUAL_BUDGET = 5
_FILES_LOOKED_AT = 5000
_SENSITIVE = (
    "*.pem",
    "*.key",
    "*.p12",
    "*.pfx",
    "*.kdbx",
    "id_rsa*",
    "id_ed25519*",
    "*.tfstate",
    "*.tfvars",
    ".npmrc",
    ".pypirc",
    ".netrc",
    ".envrc",
    "credentials*",
    "secrets*",
    "private",
    "payroll",
)


def ask_provider(draft: Draft, prompts: Prompts, found: str | None) -> None:
    """Ask how to reach a model, unless a flag has said. `found` describes existing credentials."""
    if any("provider" in key for key in draft.changes):
        return
    ways: dict[str, str] = {}
    if found:
        ways["keep"] = _("Keep using {name}", name=found)
    ways |= {
        "anthropic": _("An Anthropic API key"),
        "server": _("A local model or a proxy"),
        "bedrock": "Amazon Bedrock",
        "vertex": "Google Vertex AI",
        "foundry": "Microsoft Foundry",
    }
    way = prompts.select(_("How will you reach a model?"), ways)
    if way == "keep":
        return
    kind = draft.host_key("provider", "kind")
    base_url = draft.host_key("provider", "base_url")
    api_key = draft.host_key("provider", "api_key")
    draft.changes |= {kind: None, base_url: None}
    if way == "anthropic":
        draft.ask_secret(api_key, _("Your API key"), "ANTHROPIC_API_KEY", prompts)
    elif way == "server":
        _ask_server(draft, prompts)
        draft.ask_secret(
            api_key, _("That server's key"), "ANTHROPIC_API_KEY", prompts, is_optional=True
        )
    else:
        draft.changes |= {kind: way, api_key: None}


def ask_limits(draft: Draft, prompts: Prompts, root: Path) -> None:
    """Ask for paths to deny and for a budget, unless flags have given them."""
    _ask_denied_paths(draft, prompts, root)
    _ask_budget(draft, prompts)


def _ask_server(draft: Draft, prompts: Prompts) -> None:
    """Ask for a server's address and the name of its model."""
    base_url = draft.host_key("provider", "base_url")
    draft.changes[base_url] = prompts.text(
        _("The server's address:"),
        draft.file.get(base_url) or "http://localhost:11434",
        _setting_check(lambda text: {"provider": {"base_url": text}}),
    )
    model = draft.host_key("model")
    draft.changes[model] = prompts.text(
        _("The model's name there:"),
        draft.file.get(model) or "",
        _setting_check(lambda text: {"model": text}),
    )


def _ask_denied_paths(draft: Draft, prompts: Prompts, root: Path) -> None:
    key = draft.host_key("denied_paths")
    if key in draft.changes:
        return
    current = as_list(draft.file.get(key))
    suggested = [pattern for pattern in _sensitive_patterns(root) if pattern not in current]
    text = prompts.text(
        _("More paths that no agent may see (.env files always are denied):"),
        ", ".join(suggested),
        _setting_check(lambda text: {"denied_paths": comma_separated(text)}),
    )
    added = [pattern for pattern in comma_separated(text) if pattern not in current]
    if added:
        draft.changes[key] = [*current, *added]


def _ask_budget(draft: Draft, prompts: Prompts) -> None:
    key = draft.host_key("max_budget_usd")
    if key in draft.changes:
        return
    suggested = draft.file.get(key) or ""
    is_new_file = not draft.file.text
    if is_new_file:
        suggested = _USUAL_BUDGET
    text = prompts.text(
        _("The most that one run may cost, in dollars (empty for no limit):"),
        str(suggested),
        _setting_check(lambda text: {"max_budget_usd": text or None}),
    )
    if not text:
        draft.changes[key] = None
    elif text.isdecimal():
        draft.changes[key] = int(text)
    else:
        draft.changes[key] = float(text)


def _sensitive_patterns(root: Path) -> list[str]:
    """The sensitive patterns that match a name in the project's top two levels."""
    names = set()
    for level in ("*", "*/*"):
        for path in islice(root.glob(level), _FILES_LOOKED_AT):
            names.add(path.name)
    patterns = []
    for pattern in _SENSITIVE:
        if any(fnmatch(name, pattern) for name in names):
            patterns.append(pattern)
    return patterns


def _setting_check(as_table: Callable[[str], dict[str, object]]) -> Check:
    """A check that accepts an answer if `as_table` makes valid settings of it."""

    def check(text: str) -> str | None:
        try:
            make_layer("flags", "", as_table(text))
        except UsageError as error:
            return str(error).removeprefix(": ").splitlines()[0]
        return None

    return check
