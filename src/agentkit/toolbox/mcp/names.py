"""Names for a server's tools and prompts, whose own may hold any character."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable

_MAX_STEM_LENGTH = 120


def command_name(server: str, prompt: str) -> str:
    """`server:prompt`, as one word that a person can type after a slash."""
    return ":".join(re.sub(r"[^\w-]", "_", part) for part in (server, prompt))


def may_be_a_prompt(command: str) -> bool:
    """Whether a command has the form of a server's prompt, in either spelling."""
    return ":" in command or command.startswith("mcp__")


def prompt_meant(command: str, servers: Iterable[str]) -> str | None:
    """`server:prompt`, for that or for `mcp__server__prompt`. None if it names no such server."""
    for server in sorted(servers, key=len, reverse=True):
        start = command_name(server, "")
        for spelling in (start, f"mcp__{start.removesuffix(':')}__"):
            if command.startswith(spelling):
                return start + command.removeprefix(spelling)
    return None


def distinct_names(own_names: Iterable[str], clean: Callable[[str], str]) -> dict[str, str]:
    """A clean name for each of these, unlike any other, whatever their order.

    Where several come out the same, one that was clean already keeps its name. The others get a
    digest of their own, so that a rule or an approval never passes from one to another.
    """
    cleaned = {own: clean(own) for own in own_names}
    counts = Counter(cleaned.values())
    prefix = clean("")
    names = {}
    for own, name in cleaned.items():
        if own and (counts[name] == 1 or name == prefix + own):
            names[own] = name
        else:
            digest = hashlib.sha256(own.encode(errors="replace")).hexdigest()
            names[own] = f"{name[:_MAX_STEM_LENGTH]}_{digest[:7]}"
    return names
