import json
from string import Formatter

import pytest

from agentkit.i18n import LANGUAGES, Phrase, translate
from agentkit.testing import call, delegate, rehearse
from scripts import translations
from tests.support.sessions import Plain, setup_of
from tests.support.shop import Shop


def fields(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name}


@pytest.mark.parametrize("language", sorted(LANGUAGES.keys() - {"en"}))
def test_no_string_is_missing_and_the_compiled_catalog_is_current(language):
    """If this fails, run scripts/translations.py."""
    written = {message.id: message.string for message in translations.read(language) if message.id}
    assert written.keys() == translations.templates()
    for template, text in written.items():
        assert text, template
        assert fields(text) == fields(template)
        values = {name: f"<{name}>" for name in fields(template)}
        assert translate(Phrase(template, **values), language) == text.format(**values)


@pytest.mark.parametrize(
    ("flag", "config", "locale", "language", "is_asked_for", "warnings"),
    [
        ("de", "fr", "es_MX.UTF-8", "de", True, 0),
        (None, "fr", "es_MX.UTF-8", "fr", True, 0),
        (None, None, "es_MX.UTF-8", "es", True, 0),
        ("tlh", "fr-CA", "C", "fr", True, 1),
        ("en", None, "es_ES", "en", True, 0),
        (None, None, "ja_JP.UTF-8", "en", False, 0),
        ("tlh", None, "en_US.UTF-8", "en", False, 1),
    ],
)
def test_the_order_of_languages(
    project, monkeypatch, flag, config, locale, language, is_asked_for, warnings
):
    monkeypatch.setenv("LANG", locale)
    (project / "agentkit.toml").write_text(f"language = '{config}'" if config else "")
    setup = setup_of(Plain, project, language=flag)
    assert (setup.settings.language, len(setup.warnings)) == (language, warnings)
    assert (LANGUAGES[language] in setup.prompt) == is_asked_for


def test_a_spanish_run_that_reads_english_is_still_asked_for_spanish():
    script = [call("stock"), delegate("scout", "Look.", ["Looked."]), call("order"), "Hecho."]
    run = rehearse(Shop, "Hola.", script=script, answers=["sí"], language="es")
    assert all("in Spanish" in json.dumps(request["system"]) for request in run.requests)
    assert (run.questions[0].title, run.questions[0].options[0]) == ("¿Permitir order?", "Sí")
    assert run.calls[-1].status == "ok"


def test_an_agent_can_opt_out(project):
    agent = type("Fixed", (Plain,), {"reply_in_language": False})
    assert setup_of(agent, project, language="es").prompt == Plain.prompt


def test_the_command_speaks_the_language_before_any_session(agentkit):
    assert "Zugangsdaten" in agentkit("run", "shop", "Hi.", "--language", "de", code=3).stderr
