"""What was found and is not used, worded briefly for a run and in full for `check`."""

from collections.abc import Iterator
from dataclasses import dataclass, field

_MAX_CHARACTERS_IN_A_RUN = 600
_MAX_EXAMPLE = 240


@dataclass
class Omissions:
    """The files that did not load, and the parts of other files that have no effect here."""

    failures: list[str] = field(default_factory=list)
    """A sentence for each thing that could not be loaded."""
    _places: dict[str, list[str]] = field(default_factory=dict)

    def add(self, reason: str, place: str) -> None:
        """Note something for which there is a common reason."""
        self._places.setdefault(reason, []).append(place)

    def in_full(self) -> Iterator[str]:
        yield from dict.fromkeys(self.failures)
        for reason, places in self._places.items():
            yield f"{reason} ({', '.join(dict.fromkeys(places))})."

    @property
    def is_long(self) -> bool:
        return sum(map(len, self.in_full())) > _MAX_CHARACTERS_IN_A_RUN

    def in_brief(self) -> list[str]:
        """All of it if that is short, and otherwise one line."""
        if not self.is_long:
            return list(self.in_full())
        count = len(set(self.failures)) + sum(len(set(places)) for places in self._places.values())
        example = next(self.in_full())
        if len(example) > _MAX_EXAMPLE:
            example = f"{example[:_MAX_EXAMPLE].rpartition(' ')[0]} …"
        summary = f"{count} parts of the skills and plugins are left out."
        return [f"{summary} `agentkit check` lists them, starting with: {example}"]
