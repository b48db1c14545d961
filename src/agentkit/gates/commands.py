"""Reading a line of Bash, for the rules that go by a command's first words."""

import re
import shlex
from collections.abc import Iterator, Sequence

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from agentkit.gates.programs import runs_another

MAX_LENGTH = 100_000
"""A longer line is not read, and so is never allowed by a prefix."""

# The parts of a word that stands for itself, or for the files that it matches.
_LITERAL = {
    *("command_name", "word", "number", "concatenation"),
    *("raw_string", "string", "string_content", '"'),
}
# The parser and Bash disagree on where a word or a line ends at each of these.
_READ_DIFFERENTLY = re.compile(
    r"""
    [^\S\ \t\n] | [\x00-\x08\x0e-\x1f\x7f\ufeff\u200b\u2060]  # Unusual spaces and controls.
    | \\\s | \n[\ \t]*\\                                     # A backslash before a space, or first.
    """,
    re.VERBOSE,
)
# The parser misses commands within these, or takes the words after a redirection for part of it.
_HIDES_WORDS = re.compile(r"[`<>]|\$\{")
# Outside a test these are plain words. The parser reads on from them, even into the next command.
_COMPARISONS = ("==", "=~")
# The parser's time grows with the square of their number.
_MAX_HERE_DOCUMENTS = 200
_EXPANDS = re.compile(r"[*?\[{~]")


def simple_command(line: str) -> list[str] | None:
    """The words of a line that is one simple command of literal words, and nothing else.

    So there is no operator, redirection, assignment, comment, variable or substitution in it.
    """
    root = _parse(line.strip(" \t\n"))
    if root is None or [child.type for child in root.children] != ["command"]:
        return None
    parts = root.children[0].children
    words = [_literal(part) for part in parts]
    if None in words or not _is_split_alike(line, parts):
        return None
    return [str(word) for word in words]


def may_run(line: str, prefix: Sequence[str]) -> bool:
    """Whether any command in the line starts with these words, or might once it is expanded."""
    root = _parse(line)
    if root is None:
        return True
    commands = [node for node in _descendants(root) if node.type == "command"]
    if any(_may_be(command, prefix) for command in commands):
        return True
    unquoted = re.sub(r"""["'\\]""", "", line)
    return _can_hide_a_command(line, commands) and all(word in unquoted for word in prefix)


def _can_hide_a_command(line: str, commands: Sequence[Node]) -> bool:
    """Whether the line may run words that the parser does not report as a command's first."""
    if _HIDES_WORDS.search(line):
        return True
    for command in commands:
        names = command.children_by_field_name("name")
        if any(runs_another(_literal(name) or "") for name in names):
            return True
    return False


def _parse(line: str) -> Node | None:
    """None unless the parser surely reads the line as Bash would."""
    if len(line) > MAX_LENGTH or _READ_DIFFERENTLY.search(line):
        return None
    if line.count("<<") > _MAX_HERE_DOCUMENTS:
        return None
    parser = Parser(Language(tree_sitter_bash.language()))
    root = parser.parse(line.encode(errors="replace")).root_node
    return None if root.has_error else root


def _descendants(node: Node) -> Iterator[Node]:
    waiting = [node]
    while waiting:
        node = waiting.pop()
        yield node
        waiting += node.children


def _text(node: Node) -> str:
    return (node.text or b"").decode()


def _literal(word: Node) -> str | None:
    """A word without its quotes. None if the shell would put something else in its place."""
    for node in _descendants(word):
        if node.type not in _LITERAL or (node.type == "word" and "\n" in _text(node)):
            return None
    try:
        (text,) = shlex.split(_text(word))
    except ValueError:
        return None
    return text


def _is_split_alike(line: str, words: Sequence[Node]) -> bool:
    """Whether only spaces lie between the words, with nothing that the parser passed over."""
    pattern = r"[ \t]+".join(re.escape(_text(word)) for word in words)
    return re.fullmatch(pattern, line.strip(" \t\n")) is not None


def _may_be(command: Node, prefix: Sequence[str]) -> bool:
    """Whether one command might start with these words, or hand them to a program such as `env`."""
    if any(child.type in _COMPARISONS for child in command.children):
        return True
    words = [*command.children_by_field_name("name"), *command.children_by_field_name("argument")]
    if _may_start_with(words, prefix):
        return True
    if not (words and runs_another(_literal(words[0]) or "")):
        return False
    for start, word in enumerate(words):
        is_the_program = _program(_literal(word) or "") == _program(prefix[0])
        if is_the_program and _may_start_with(words[start : start + len(prefix)], prefix):
            return True
    return False


def _program(path: str) -> str:
    """/usr/bin/git is git."""
    return path.rpartition("/")[2]


def _may_start_with(words: Sequence[Node], prefix: Sequence[str]) -> bool:
    for position, expected in enumerate(prefix):
        if position == len(words):
            return False
        word = _literal(words[position])
        if word is None or _EXPANDS.search(word):
            return True
        if position == 0:
            word = _program(word)
            expected = _program(expected)
        if word != expected:
            return False
    return True
