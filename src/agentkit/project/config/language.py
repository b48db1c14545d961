"""Which language a person gets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agentkit.i18n import LANGUAGES, _, locale_codes, supported
from agentkit.project.config.layers import Layer


@dataclass(frozen=True)
class Language:
    code: str
    is_chosen: bool
    """False where English is merely what is left."""
    warnings: tuple[str, ...]


def choose_language(layers: Sequence[Layer], env: Mapping[str, str]) -> Language:
    warnings: list[str] = []
    for asked in filter(None, (layer.options.language for layer in reversed(layers))):
        if code := supported(asked):
            return Language(code, True, tuple(warnings))
        known = ", ".join(LANGUAGES)
        warnings.append(
            _("There is no translation for '{code}', only for {known}.", code=asked, known=known)
        )
    code = next(filter(None, map(supported, locale_codes(env))), "en")
    # An English locale is most machines' default, and says little about their person.
    return Language(code, code != "en", tuple(warnings))


def reply_instruction(language: Language) -> str:
    if not language.is_chosen:
        return ""
    name = LANGUAGES[language.code]
    return f"\n\nWrite to the person in {name}, whatever the language of files and tool results."
