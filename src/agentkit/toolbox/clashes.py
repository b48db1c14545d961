"""Secrets whose text a tool's schema needs, as when a password is also a parameter's name."""

from collections.abc import Iterator, Mapping
from typing import Any

from agentkit.errors import UsageError
from agentkit.project.secrets.scrub import Scrubber


def refuse_clashes(schemas: Mapping[str, Mapping[str, Any]], scrub: Scrubber) -> None:
    """Raise `UsageError` if masking a secret would break one of these schemas, given by owner."""
    for owner, schema in schemas.items():
        if word := clashing_word(schema, scrub):
            raise UsageError(
                f"{owner} has the name or the choice '{word}', which holds a secret's "
                "text. It cannot be both used and hidden. Change the secret."
            )


def clashing_word(schema: Mapping[str, Any], scrub: Scrubber) -> str | None:
    """The first name or choice in a schema that holds a secret, with that masked."""
    if scrub.finds_secret_in(str(schema)):
        for word in _exact_words(schema):
            if scrub.finds_secret_in(word):
                return scrub(word)
    return None


def _exact_words(schema: Mapping[str, Any]) -> Iterator[str]:
    """The names and values that a call must give letter for letter."""
    from agentkit.spec.schemas import subschemas, well_formed  # Slow to import, and seldom needed.

    for part in map(well_formed, subschemas(dict(schema))):
        for word in (*(part.get("properties") or ()), *(part.get("enum") or ()), part.get("const")):
            if isinstance(word, str):
                yield word
