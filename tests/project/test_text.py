import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentkit.project.files.text import decode

TEXT = "Café crème, naïve “quotes” for 5 €\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", [TEXT, TEXT * 500, "é\n", "café au lait\n", "plain\n"])
def test_text_as_people_save_it(text, encoding):
    assert decode(text.replace("\n", "\r\n").encode(encoding), "it") == text


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff"), min_size=1))
def test_utf_8_is_never_misread(text):
    assert decode(text.encode(), "it") == text


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\r\ufeff")))
def test_a_stray_byte_changes_nothing_around_it(text):
    content = text.encode() + b" cr\xe8me " + text.encode()
    assert decode(content, "it") == f"{text} crème {text}"


def test_piped_utf_8_with_one_latin_1_byte_is_intact_and_the_line_is_named(agentkit, model):
    model.add("Read.")
    done = agentkit("run", "assistant", "Read.", input="café 5 €\n".encode() + b"cr\xe8me")
    assert "café 5 €\ncrème" in model.sent
    assert "not UTF-8, first on line 2" in done.stderr


def test_clean_text_gives_no_warning():
    warnings = []
    assert decode(TEXT.encode(), "it", warnings.append) == TEXT
    assert warnings == []
