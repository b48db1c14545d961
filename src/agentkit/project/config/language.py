"""Choosing the language of messages and of the model's replies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agentkit.i18n import LANGUAGES, _, locale_codes, supported


@dataclass(frozen=True)
class Language:
    """A run's language, with a warning for each one that was asked for and has no translation."""

    code: str
    is_chosen: bool
    """False when English is only the fallback."""
    warnings: tuple[str, ...]


def choose_language(wishes: Sequence[str | None], env: Mapping[str, str]) -> Language:
    """The last of the layers' languages that has a translation; else the locale's; else English."""
    warnings: list[str] = []
    for asked in reversed(wishes):
        if not asked:
            continue
        if code := supported(asked):
            return Language(code, is_chosen=True, warnings=tuple(warnings))
        known = ", ".join(LANGUAGES)
        warnings.append(
            _("There is no translation for '{code}', only for {known}.", code=asked, known=known)
        )
    code = _locale_language(env)
    # An English locale is most machines' default, and says little about their user.
    return Language(code, is_chosen=code != "en", warnings=tuple(warnings))


def _locale_language(env: Mapping[str, str]) -> str:
    for locale in locale_codes(env):
        if code := supported(locale):
            return code
    return "en"


def reply_instruction(language: Language) -> str:
    """The end of a system prompt, which asks for replies in the chosen language, if any."""
    if not language.is_chosen:
        return ""
    name = LANGUAGES[language.code]
    return f"\n\nWrite to the person in {name}, whatever the language of files and tool results."
