from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentkit import UsageError
from agentkit.project.files.text import decode

TEXT = "Café crème, naïve “quotes” for 5 €\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", [TEXT, TEXT * 500, "é\n", "café au lait\n", "plain\n"])
def test_text_as_people_save_it(text, encoding):
    assert decode(text.replace("\n", "\r\n").encode(encoding), "it") == text


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff"), min_size=1))
def test_utf_8_is_never_misread(text):
    assert decode(text.encode(), "it") == text


@given(st.binary())
def test_any_bytes_are_text_or_refused(content):
    with suppress(UsageError):
        assert "\0" not in decode(content, "The file")


@pytest.mark.parametrize("route", ["piped", "attached"])
def test_utf_8_with_one_latin_1_byte_gets_a_warning_that_names_the_cause(route, agentkit, model):
    content = "café\n".encode() + b"cr\xe8me"
    (agentkit.cwd / "menu.txt").write_bytes(content)
    model.add("Read.")
    if route == "piped":
        done = agentkit("run", "assistant", "Read.", input=content)
    else:
        done = agentkit("run", "assistant", "Read.", "--attach", "menu.txt")
    assert "crème" in model.sent
    assert "not UTF-8, so all of it was read as windows-1252" in done.stderr


def test_clean_text_gives_no_warning():
    warnings = []
    assert decode(TEXT.encode(), "it", warnings.append) == TEXT
    assert warnings == []
