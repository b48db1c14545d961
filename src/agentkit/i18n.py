"""Text for people, kept translatable until it is shown."""

from collections.abc import Mapping
from typing import Self


class Phrase(str):
    """English text that remembers its template.

    One process serves sessions in several languages, so there is no current language: code makes
    a phrase, and whoever knows the reader translates it.
    """

    template: str
    values: Mapping[str, object]

    def __new__(cls, template: str, /, **values: object) -> Self:
        phrase = super().__new__(cls, template.format(**values))
        phrase.template, phrase.values = template, values
        return phrase

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        return str, (str(self),)


_ = Phrase
