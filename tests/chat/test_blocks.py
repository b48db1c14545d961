import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentkit.chat.blocks import MAX_TAIL, Blocks


def cut(text, size=50):
    blocks, longest = Blocks(), 0
    for start in range(0, len(text), size):
        blocks.feed(text[start : start + size])
        longest = max(longest, len(blocks.tail))
    blocks.finish()
    return blocks.take(), longest


def test_a_gap_ends_a_block_but_not_in_code_or_a_list_item():
    text = "One.\n\n- a\n\n  more\n\n````\n```\n\nx\n````\n\nTwo.\n"
    assert cut(text, 3)[0] == ["One.", "- a\n\n  more", "````\n```\n\nx\n````", "Two."]


@pytest.mark.parametrize(
    ("opening", "unit"),
    [
        ("", "word "),
        ("", "x"),
        ("", "- item\n"),
        ("```python\n", "x = 1\n\n"),
        ("|a|\n|-|\n", "|1|\n"),
    ],
)
def test_what_is_redrawn_does_not_grow_with_a_200_kb_reply(opening, unit):
    pieces, longest = cut(opening + unit * (200_000 // len(unit)))
    assert longest < 3 * MAX_TAIL
    assert all(piece.startswith(opening) for piece in pieces)


@given(st.text("ab \n`|-", max_size=200), st.integers(1, 9))
def test_nothing_is_lost_and_chunking_makes_no_difference(text, size):
    pieces = cut(text, size)[0]
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert pieces == cut(text, 1000)[0]
