"""`@path` imports in AGENTS.md and CLAUDE.md."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentkit.spec.references import file_references
from agentkit.testing import call, rehearse
from agentkit.testing.rehearsal import write_files
from tests.support.sessions import Plain, setup_of, statuses


class Follower(Plain):
    project_instructions = True


def setup_with(project, files, **flags):
    write_files(project, files)
    return setup_of(Follower, project, **flags)


def test_a_pointer_brings_its_file_which_the_agent_then_cannot_change(project):
    files = {"AGENTS.md": "@CLAUDE.md\n", "CLAUDE.md": "See @docs/oven.md and @docs/later.md."}
    files["docs/oven.md"] = "Bake at 220."
    script = [call("Write", file_path=f"docs/{name}.md", content="x") for name in ("later", "new")]
    script += [call("Read", file_path="docs/oven.md")]
    script += [call("Write", file_path="docs/oven.md", content="Burn it."), "Done."]
    run = rehearse(Follower, "Go.", script=script, files=files, writable_dirs=["."])
    assert "Bake at 220." in run.requests[0]["system"][-1]["text"]
    assert statuses(run) == ["denied", "ok", "ok", "denied"]


@pytest.mark.parametrize(
    ("markdown", "found"),
    [
        ("@a.md", ["a.md"]),
        ("See @a.md, then (@b/c.md) and **@d.md**.", ["a.md", "b/c.md", "d.md"]),
        ("# Rules @a.md\r\n\r\n- one\r\n    - @b.md#part\r\n> @a.md", ["a.md", "b.md"]),
        (r"@my\ notes/crème.md @pkg/__init__.py", ["my notes/crème.md", "pkg/__init__.py"]),
        ("<details>\n@a.md\n</details>", ["a.md"]),
        ("Write ` @a.md` or ``x ` @b.md``, to me@c.md or \\@d.md", []),
        ("```\n@a.md\n```\n\n~~~~\n```\n@b.md\n~~~~\n\n    @c.md", []),
        ("<!-- @a.md\n\n@b.md -->\n\nText <!-- @c.md --> @d.md", ["d.md"]),
    ],
)
def test_what_counts_as_a_reference(markdown, found):
    assert file_references(markdown) == found


@given(st.text("@a./\\` \n<!->#*(", max_size=40))
def test_nothing_in_a_fence_is_a_reference(text):
    assert file_references(f"~~~\n{text}\n~~~\n@last.md") == ["last.md"]


def test_imports_start_beside_their_file_and_go_four_deep(project):
    files = {f"docs/{n}.md": f"Step {n}. @{n + 1}.md @../AGENTS.md @1.md" for n in range(1, 6)}
    setup = setup_with(project, files | {"AGENTS.md": "Top. @docs/1.md"})
    assert [setup.prompt.count(f"Step {n}.") for n in range(1, 6)] == [1, 1, 1, 1, 0]
    assert setup.prompt.count("Top.") == 1
    assert setup.warnings == ["docs/4.md: @5.md is not imported. Imports go at most 4 deep."]


@pytest.mark.parametrize(
    ("reference", "why"),
    [
        (".env", "denied"),
        ("link.md", "denied"),
        ("../beside.md", "outside the readable"),
        ("~/mine.md", "outside the readable"),
        ("gone.md", "no such file"),
        ("picture.png", "not UTF-8"),
    ],
)
def test_an_import_that_fails_is_named_and_costs_only_itself(project, home, reference, why):
    files = {".env": "canary", "../beside.md": "canary", "picture.png": b"\xffcanary"}
    files |= {"AGENTS.md": f"@{reference} @good.md @team @types/node @.", "good.md": "Good."}
    (home / "mine.md").write_text("canary")
    (project / "link.md").symlink_to(".env")
    setup = setup_with(project, files)
    [warning] = setup.warnings
    assert warning.startswith(f"AGENTS.md: @{reference} is not imported.")
    assert why in warning
    assert "Good." in setup.prompt
    assert "canary" not in setup.prompt


def test_a_readable_folder_may_be_imported_from(project):
    files = {"AGENTS.md": "@../team/rules.md", "../team/rules.md": "Share."}
    assert "Share." in setup_with(project, files, readable_dirs=["../team"]).prompt


def test_imports_have_a_size_limit(project):
    files = {"AGENTS.md": "@a.md @b.md", "a.md": "a" * 600_000, "b.md": "b" * 600_000}
    setup = setup_with(project, files)
    assert ("aaa" in setup.prompt, "bbb" in setup.prompt) == (True, False)
    assert "more than 1 MiB" in setup.warnings[0]


def test_another_folders_instructions_import_only_from_that_folder(project, tmp_path, monkeypatch):
    other = {"AGENTS.md": f"@rules.md @.env @near.md @{project}/near.md", "rules.md": "Far."}
    write_files(tmp_path / "other", other | {".env": "canary"})
    monkeypatch.setenv("AGENTKIT_CONFIG_FROM", str(tmp_path / "other"))
    setup = setup_with(project, {"rules.md": "canary", "near.md": "canary"})
    assert "Far." in setup.prompt
    assert "canary" not in setup.prompt
    assert len(setup.warnings) == 3
    assert setup.files.is_read_only("rules.md")
