"""Text for people, kept translatable until it is shown."""

import gettext
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Self

LANGUAGES = {"en": "English", "es": "Spanish", "fr": "French", "de": "German"}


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


def translate(text: str, language: str | None) -> str:
    """A phrase in a language. Other text is returned as it is."""
    if not isinstance(text, Phrase) or language in (None, "en"):
        return text
    values = {
        k: translate(v, language) if isinstance(v, str) else v for k, v in text.values.items()
    }
    return _catalog(language).gettext(text.template).format(**values)


def supported(code: str) -> str | None:
    """`es` for `es_MX.UTF-8` or `es-MX`. None for a language that has no translation."""
    base = code.strip().lower().replace("-", "_").partition(".")[0].partition("_")[0]
    return base if base in LANGUAGES else None


def locale_codes(env: Mapping[str, str]) -> Iterator[str]:
    """The languages that the environment prefers, in gettext's order."""
    locale = env.get("LC_ALL") or env.get("LC_MESSAGES") or env.get("LANG") or "C"
    if locale not in ("C", "POSIX"):
        yield from env.get("LANGUAGE", "").split(":")
    yield locale


@cache
def _catalog(language: str) -> gettext.NullTranslations:
    folder = Path(__file__).with_name("locale")
    return gettext.translation("agentkit", folder, [language], fallback=True)
