"""Names for a server's tools and prompts, whose own may hold any character."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable

_MAX_STEM_LENGTH = 120


def command_name(server: str, prompt: str) -> str:
    """`server:prompt`, as one word that a person can type after a slash."""
    return ":".join(re.sub(r"[^\w-]", "_", part) for part in (server, prompt))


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
