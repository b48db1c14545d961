"""The docstrings under a class's fields.

Pydantic can find these, but before Python 3.13 it first resolves the path of every loaded module.
Each installed plugin would add that to the start of every command.
"""

import ast
import inspect
from itertools import pairwise


def field_docstrings(cls: type) -> dict[str, str]:
    """By field, for those that the class itself declares. Empty if it has no source file."""
    try:
        source = inspect.getsource(cls)
    except (OSError, TypeError):
        return {}
    # `textwrap.dedent` is defeated by a line of a string that starts at the margin.
    tree = ast.parse(f"if True:\n{source}" if source[0].isspace() else source)
    definition = next(node for node in ast.walk(tree) if isinstance(node, ast.ClassDef))
    docstrings = {}
    for pair in pairwise(definition.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(ast.Constant(str(text))):
                docstrings[name] = inspect.cleandoc(text)
    return docstrings
