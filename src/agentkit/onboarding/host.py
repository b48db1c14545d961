"""The wizard's questions about the host: paths to deny, a budget, and strangers' text."""

from fnmatch import fnmatch
from itertools import islice
from pathlib import Path

from agentkit.i18n import _
from agentkit.onboarding.answers import setting_check
from agentkit.onboarding.draft import Draft
from agentkit.onboarding.lists import as_list, comma_separated
from agentkit.terminal.prompts import Prompts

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


def ask_limits(draft: Draft, prompts: Prompts, root: Path) -> None:
    """Ask for each limit that no flag has given."""
    _ask_denied_paths(draft, prompts, root)
    _ask_budget(draft, prompts)
    _ask_after_untrusted(draft, prompts)


def _ask_denied_paths(draft: Draft, prompts: Prompts, root: Path) -> None:
    key = draft.host_key("denied_paths")
    if key in draft.changes:
        return
    current = as_list(draft.file.get(key))
    suggested = [pattern for pattern in _sensitive_patterns(root) if pattern not in current]
    text = prompts.text(
        _("More paths that no agent may see (.env files always are denied):"),
        ", ".join(suggested),
        setting_check(lambda text: {"denied_paths": comma_separated(text)}),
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
        setting_check(lambda text: {"max_budget_usd": text or None}),
    )
    if not text:
        draft.changes[key] = None
    elif text.isdecimal():
        draft.changes[key] = int(text)
    else:
        draft.changes[key] = float(text)


def _ask_after_untrusted(draft: Draft, prompts: Prompts) -> None:
    key = draft.host_key("after_untrusted")
    if key in draft.changes:
        return
    is_on = str(draft.file.get(key)).lower() == "ask"
    is_new_file = not draft.file.text
    question = _("Once a run has read web pages or other strangers' text, ask before it acts?")
    wants_it = prompts.confirm(question, default=is_on or is_new_file)
    if wants_it != is_on:
        draft.changes[key] = "ask" if wants_it else None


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
