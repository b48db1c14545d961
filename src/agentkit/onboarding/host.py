"""The wizard's questions about the host: a provider, paths to deny, and a budget."""

from collections.abc import Callable
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path

from agentkit.errors import UsageError
from agentkit.i18n import _
from agentkit.onboarding.draft import Draft
from agentkit.project.config.layers import make_layer
from agentkit.terminal.prompts import Check, Prompts

_USUAL_BUDGET = 5
_FILES_LOOKED_AT = 5000
_SENSITIVE = (
    *(
        "*.pem",
        "*.key",
        "*.p12",
        "*.pfx",
        "*.kdbx",
        "id_rsa*",
        "id_ed25519*",
        "*.tfstate",
        "*.tfvars",
    ),
    *(".npmrc", ".pypirc", ".netrc", ".envrc", "credentials*", "secrets*", "private", "payroll"),
)


def ask_provider(draft: Draft, prompts: Prompts, found: str | None) -> None:
    """`found` describes the credentials that there already are."""
    if any("provider" in key for key in draft.changes):
        return
    ways: dict[str, str] = {"keep": _("Keep using {name}", name=found)} if found else {}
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
    kind, base_url, api_key = (
        draft.host_key("provider", k) for k in ("kind", "base_url", "api_key")
    )
    draft.changes |= {kind: None, base_url: None}
    if way == "anthropic":
        draft.ask_secret(api_key, _("Your API key"), "ANTHROPIC_API_KEY", prompts)
    elif way == "server":
        model = draft.host_key("model")
        address = draft.file.get(base_url) or "http://localhost:11434"
        draft.changes[base_url] = prompts.text(
            _("The server's address:"),
            address,
            _accepted(lambda text: {"provider": {"base_url": text}}),
        )
        draft.changes[model] = prompts.text(
            _("The model's name there:"),
            draft.file.get(model) or "",
            _accepted(lambda text: {"model": text}),
        )
        draft.ask_secret(
            api_key, _("That server's key"), "ANTHROPIC_API_KEY", prompts, is_optional=True
        )
    else:
        draft.changes |= {kind: way, api_key: None}


def ask_limits(draft: Draft, prompts: Prompts, root: Path) -> None:
    denied, budget = draft.host_key("denied_paths"), draft.host_key("max_budget_usd")
    if denied not in draft.changes:
        current = draft.file.get(denied) or []
        current = [current] if isinstance(current, str) else current
        suggested = ", ".join(p for p in _sensitive_patterns(root) if p not in current)
        question = _("More paths that no agent may see (.env files always are denied):")
        text = prompts.text(
            question, suggested, _accepted(lambda text: {"denied_paths": _items(text)})
        )
        if more := [pattern for pattern in _items(text) if pattern not in current]:
            draft.changes[denied] = [*current, *more]
    if budget not in draft.changes:
        usual = draft.file.get(budget) or ("" if draft.file.text else _USUAL_BUDGET)
        question = _("The most that one run may cost, in dollars (empty for no limit):")
        text = prompts.text(
            question, str(usual), _accepted(lambda text: {"max_budget_usd": text or None})
        )
        draft.changes[budget] = (int(text) if text.isdecimal() else float(text)) if text else None


def _sensitive_patterns(root: Path) -> list[str]:
    names = {p.name for depth in ("*", "*/*") for p in islice(root.glob(depth), _FILES_LOOKED_AT)}
    return [pattern for pattern in _SENSITIVE if any(fnmatch(name, pattern) for name in names)]


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _accepted(as_table: Callable[[str], dict[str, object]]) -> Check:
    def check(text: str) -> str | None:
        try:
            make_layer("flags", "", as_table(text))
        except UsageError as error:
            return str(error).removeprefix(": ").splitlines()[0]
        return None

    return check
