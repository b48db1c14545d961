import os
import subprocess
import unicodedata

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from agentkit import ToolError
from agentkit.spec.patterns import PatternSet, parse
from tests.support.sessions import Plain, setup_of


@pytest.fixture
def files(project, tmp_path):
    for folder in ("payroll", "drafts", "src", "../handbook", "../elsewhere"):
        (project / folder).mkdir()
    (project / "to-payroll").symlink_to("payroll")
    (project / "to-elsewhere").symlink_to("../elsewhere")
    (project / "drafts/to-src").symlink_to("../src")
    (project / "vault").symlink_to("src/real-vault")
    (project / "token.txt").write_text("a-secret-value")
    return setup_of(
        Plain,
        project,
        denied_paths=[
            "payroll/",
            "*.pem",
            "/top.txt",
            "vault",
            "café/",
            str(tmp_path / "handbook/hr"),
        ],
        readable_dirs=["../handbook"],
        writable_dirs=["drafts"],
        secrets={"token": {"file": "token.txt"}},
    ).files


@pytest.mark.parametrize(
    "path",
    [
        *("payroll", "payroll/a", "src/payroll/a", "PAYROLL/a", "to-payroll/a", "src/../payroll/a"),
        *("a.pem", "../handbook/a.pem", "../handbook/hr/a", "top.txt", "src/real-vault/a"),
        *(unicodedata.normalize("NFD", "café/a"), "token.txt", "agentkit.toml", "src/.env"),
        *(".env", ".env.local", ".env.example.old", ".agentkit/runs/r1/run.json"),
        *(".agentkit/runs/r2/files/a", "~/.ssh/id", "~/notes", "../elsewhere/a", "to-elsewhere/a"),
        *("/etc/passwd", "a\0b"),
    ],
)
def test_what_may_not_be_read(files, path):
    assert not files.can_read(path)


@pytest.mark.parametrize(
    "path",
    [
        *(".", "src/a", "payrolls/a", "src/top.txt", "a.pem.txt", "../handbook/a", ".envrc"),
        *(".env.example", ".env.local.template", ".agentkit/runs/r1/files/a", ".git/HEAD"),
    ],
)
def test_what_may_be_read(files, path):
    assert files.can_read(path)


def test_what_may_be_written(files, project):
    assert files.for_writing("drafts/new/a.md") == project / "drafts/new/a.md"
    for path in ("a.md", "drafts/../a", "drafts/to-src/a", "drafts/.git/config", "drafts/a.pem"):
        with pytest.raises(ToolError, match="You may write other files in: drafts"):
            files.for_writing(path)


def test_private_folders_stay_closed_even_when_home_is_the_project(home):
    files = setup_of(Plain, home).files
    assert files.can_read("notes.md")
    for name in (".ssh/id", ".aws/config", ".gnupg/x", ".claude/x", ".claude.json", "agentkit/x"):
        assert not files.can_read(name)


def test_an_agent_cannot_rewrite_itself_or_its_siblings(project):
    (project / "me.md").write_text("Help.")
    files = setup_of(project / "me.md", project, writable_dirs=".", agent_files="agents/*.md").files
    assert files.for_writing("other.md")
    for path in ("me.md", "agents/new.md"):
        with pytest.raises(ToolError, match="never writable"):
            files.for_writing(path)


STEPS = ["..", ".", "src", "drafts", "payroll", "to-payroll", "to-elsewhere", "to-src", "a", ""]


@given(st.lists(st.sampled_from(STEPS), min_size=1, max_size=6))
def test_no_spelling_of_a_path_leaves_the_scope(files, project, steps):
    path = "./" + "/".join(steps)
    real = os.path.realpath(project / path)
    if files.can_read(path):
        assert f"{real}/".startswith((f"{project}/", f"{project.parent}/handbook/"))
        assert "/payroll/" not in f"{real}/"


@settings(max_examples=60)
@given(
    st.lists(
        st.sampled_from(["a", "b", "*", "**", "a*", "?", "[ab]", "*.x"]), min_size=1, max_size=3
    ),
    st.booleans(),
)
def test_patterns_mean_what_they_mean_to_git(project, home, parts, is_rooted):
    assume("**/**" not in "/".join(parts))
    pattern = "/" * is_rooted + "/".join(parts)
    assume(not pattern.startswith("/*"))  # That also names the whole disk.
    names = ("a", "b", "ab", "c.x")
    paths = [*names, *(f"{x}/{y}" for x in names for y in names), "b/a/b", "c.x/b/a", "a/b/ab/c.x"]
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    (project / ".gitignore").write_text(pattern)
    ignored = subprocess.run(
        ["git", "check-ignore", *paths], cwd=project, capture_output=True, text=True
    )
    ours = PatternSet(parse(pattern, [project], home))
    assert [path for path in paths if project / path in ours] == ignored.stdout.split()


@pytest.mark.parametrize(
    ("pattern", "denied", "allowed"),
    [
        ("Pay/[!A-Z]*", "pay/wages", "work/wages"),
        ("[!a]", "sub/A", "sub/a"),
        ("[A-C]x", "bX/inner", "dx"),
        ("[Z-a]", "_", "1"),
        ("*Σ", "ΔΣ", "ΔΦ"),
    ],
)
def test_ignoring_case_never_narrows_a_pattern(project, pattern, denied, allowed):
    files = setup_of(Plain, project, denied_paths=[pattern]).files
    assert (files.is_denied(denied), files.is_denied(allowed)) == (True, False)


def test_a_relative_name_starts_at_the_project(project):
    files = setup_of(Plain, project, denied_paths=["payroll/"]).files
    names = [".env", "agentkit.toml", "payroll/a", "a/../payroll/a", "notes.md"]
    assert [files.is_denied(name) for name in names] == [True, True, True, True, False]
    assert (files.is_read_only(".git/config"), files.is_read_only("notes.md")) == (True, False)


def test_a_doubled_slash_names_the_same_path(project):
    files = setup_of(Plain, project, denied_paths="pay/wages*").files
    assert files.is_denied(f"{project}//pay//wages.csv")
    assert not files.is_denied(f"{project}//pay//rota.csv")
