"""The shell's quotes, in a skill's arguments and in its commands."""

import re

_PIECE_OF_A_WORD = re.compile(
    r"""
    (?P<space> [ \t\r\n]+ )
    | ' (?P<single> [^']* ) '
    | " (?P<double> (?: \\. | [^"\\] )*+ ) "
    | \\ (?P<escaped> . )
    | (?P<plain> [^ \t\r\n'"\\]+ )
    | (?P<stray> . )
    """,
    re.VERBOSE | re.DOTALL,
)
# How to open each kind of quotes again, by the parser's name for it. No variable works in these.
_OPENINGS = {"raw_string": b"'", "ansi_c_string": b"$'"}


def split_words(text: str) -> list[str]:
    """As `shlex.split`, which takes minutes over a long word.

    If a quote is left open, as an apostrophe is in ordinary speech, only spaces count.
    """
    words: list[list[str]] = [[]]
    for piece in _PIECE_OF_A_WORD.finditer(text):
        kind = str(piece.lastgroup)
        if kind == "stray":
            return text.split()
        if kind == "space":
            words.append([])
        elif kind == "double":
            words[-1].append(re.sub(r'\\(["\\])', r"\1", piece[kind]))
        else:
            words[-1].append(piece[kind])
    return ["".join(pieces) for pieces in words if pieces]


def outside_single_quotes(script: str, variable: bytes) -> str:
    """The script with its single quotes closed round each match of `variable`, so that it works."""
    import tree_sitter_bash  # Few skills need the parser.
    from tree_sitter import Language, Parser

    source = script.encode(errors="surrogatepass")
    waiting = [Parser(Language(tree_sitter_bash.language())).parse(source).root_node]
    parts = []
    position = 0
    while waiting:
        node = waiting.pop()
        waiting += reversed(node.children)
        if opening := _OPENINGS.get(node.type):
            quoted = source[node.start_byte : node.end_byte]
            parts.append(source[position : node.start_byte])
            parts.append(re.sub(variable, b'\'"\\g<0>"' + opening, quoted))
            position = node.end_byte
    parts.append(source[position:])
    return b"".join(parts).decode(errors="surrogatepass")
