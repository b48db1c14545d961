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
