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
        phrase.template = template
        phrase.values = values
        return phrase

    def __reduce__(self) -> tuple[type[str], tuple[str]]:
        """Copy and pickle as a plain `str`, so that the text is not formatted a second time."""
        return str, (str(self),)


_ = Phrase


def translate(text: str, language: str | None) -> str:
    """Translate a phrase, and any phrases among its values. Other text is returned as it is."""
    if not isinstance(text, Phrase) or language in (None, "en"):
        return text
    values = dict(text.values)
    for name, value in text.values.items():
        if isinstance(value, str):
            values[name] = translate(value, language)
    return translate_template(text.template, language).format(**values)


def translate_template(template: str, language: str | None) -> str:
    return _catalog(language).gettext(template)


def supported(code: str) -> str | None:
    """The language of a locale code: `es` for `es_MX.UTF-8` or `es-MX`. None if untranslated."""
    locale = code.strip().lower().replace("-", "_")
    without_encoding = locale.partition(".")[0]
    language = without_encoding.partition("_")[0]
    return language if language in LANGUAGES else None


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
