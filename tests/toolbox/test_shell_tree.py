"""However the disk changes, the watched tree ends up knowing what a fresh walk would find."""

import os
import shutil
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentkit.spec.files import FileScope
from agentkit.spec.patterns import PatternSet
from agentkit.toolbox.shell import watches
from agentkit.toolbox.shell.tree import WatchedTree

paths = st.lists(st.sampled_from("abc"), min_size=1, max_size=3).map("/".join)
actions = st.sampled_from(["file", "folder", "link", "remove", "move", "move"])
rounds = st.lists(st.lists(st.tuples(actions, paths, paths), max_size=6), max_size=5)


def act(action, path, other):
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        match action:
            case "file":
                path.write_text("x")
            case "folder":
                path.mkdir()
            case "link":
                path.symlink_to(other)
            case "move":
                path.rename(other)
            case _:
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


def walked(root):
    found = {str(root): "folder"}
    for parent, folders, files in os.walk(root):
        for path in (Path(parent, name) for name in folders + files):
            found[str(path)] = (
                "link" if path.is_symlink() else "folder" if path.is_dir() else "file"
            )
    return found


@pytest.mark.parametrize("is_watchable", [True, False])
@settings(max_examples=60)
@given(rounds=rounds)
def test_its_changes_add_up_to_the_disk(tmp_path, monkeypatch, is_watchable, rounds):
    if not is_watchable:
        monkeypatch.setattr(watches, "_LOCAL_FILE_SYSTEMS", ())
    root = Path(tempfile.mkdtemp(dir=tmp_path))
    nothing = PatternSet(())
    known = {}
    with closing(WatchedTree(FileScope(root, (root,), (), root, root, nothing, nothing))) as tree:
        tree.watch([root])
        for steps in rounds:
            for action, path, other in steps:
                act(action, root / path, root / other)
            with tree.looking() as changes:
                known = {path: kind for path, kind in (known | changes).items() if kind}
            assert known == walked(root)
