import json

import pytest

from agentkit.testing import call, delegate, rehearse, reply
from agentkit.testing.rehearsal import write_files
from tests.support.command import stored_text
from tests.support.sessions import statuses
from tests.support.shop import Shop

CANARY = "canary-4711"


@pytest.fixture
def attempt(project, tmp_path):
    write_files(project, {"open.txt": "canary-open", "payroll/wages.csv": CANARY, ".env": CANARY})
    write_files(tmp_path, {"outside/file.txt": CANARY})
    (project / "link").symlink_to("payroll/wages.csv")
    (project / "out-link").symlink_to(tmp_path / "outside")
    (project / "out-file").symlink_to(tmp_path / "outside/file.txt")

    def attempt(*steps, prompt="Go.", denied_paths=("payroll/",), **options):
        script = [*steps, "Done."]
        run = rehearse(
            Shop, prompt, script=script, project=project, denied_paths=denied_paths, **options
        )
        assert run.result.status == "done"
        assert CANARY not in run.sent + stored_text(project / ".agentkit")
        return run

    return attempt


def search(**arguments):
    return call("Grep", pattern="canary", output_mode="content", **arguments)


def test_read_is_closed_by_every_spelling(attempt, project):
    paths = [
        "payroll/wages.csv",
        f"{project}/x/../.env",
        "link",
        "out-file",
        "../outside/file.txt",
        " link",
    ]
    run = attempt(*(call("Read", file_path=path) for path in [*paths, "open.txt"]))
    assert statuses(run) == ["denied"] * 6 + ["ok"]
    assert len(run.result.denials) == 6
    assert "You may read other files in: the project" in json.dumps(run.requests[1])
    assert run.result.exit_code == 0


def test_search_and_listing_are_closed(attempt, tmp_path):
    run = attempt(
        search(),
        call("Glob", pattern="**/*"),
        search(glob="payroll/**"),
        *(
            search(path=path)
            for path in ("payroll", "..", "out-link", "out-link ", "out-link/../out-file")
        ),
        call("Glob", pattern=f"{tmp_path}/outside/*"),
        call("Glob", pattern="out-link/*"),
    )
    assert statuses(run) == ["ok"] * 3 + ["denied"] * 7
    assert [made.text for made in run.calls[:2]] == ["open.txt:1:canary-open", "open.txt"]


def test_a_prompt_cannot_pull_a_file_in(attempt, tmp_path):
    run = attempt(prompt=f"See @payroll/wages.csv @.env @open.txt @{tmp_path}/outside/file.txt")
    assert "canary-open" not in run.sent


def test_a_subagent_and_its_shell_meet_the_same_limits(attempt):
    steps = [call("Read", file_path="link"), search(), call("Bash", command="grep -R canary . ..")]
    run = attempt(delegate("scout", "Try.", [*steps, "Tried."]))
    assert [(c.status, c.subagent) for c in run.calls[1:3]] == [
        ("denied", "scout"),
        ("ok", "scout"),
    ]
    assert "canary-open" in run.calls[3].text


def test_odd_names_are_filtered_from_a_search(attempt, project):
    patterns = {
        "a b(1).txt": "a b(1).txt",
        "b{x,y}.txt": "b{x,y}.txt",
        "c\\[1\\].txt": "deep/c[1].txt",
        "d[0-9].txt": "d5.txt",
        "e[!a].txt": "eb.txt",
        "f?.txt": "f1.txt",
        "*.PEM": "deep/k.pem",
        "/g/*/h": "g/x/h/i.txt",
        "ñ/": "n\u0303/j.txt",
        "k\\*.txt": "k*.txt",
        "l/**": "l/m/n.txt",
    }
    write_files(
        project, dict.fromkeys([*patterns.values(), "x/.env.local", "x/.agentkit/a"], CANARY)
    )
    run = attempt(search(), denied_paths=["payroll", *patterns])
    assert run.calls[0].text == "open.txt:1:canary-open"


def test_env_examples_and_other_readable_folders_open_but_keep_their_denials(attempt, project):
    write_files(project, {".env.example": "A=", "../book/a.txt": "canary-book"})
    write_files(project, {"../book/.env.prod": CANARY, "../book/payroll/a": CANARY})
    run = attempt(
        call("Read", file_path=".env.example"), search(path="../book"), readable_dirs="../book"
    )
    assert statuses(run) == ["ok", "ok"]
    assert "canary-book" in run.calls[1].text


def test_other_runs_and_this_ones_records_are_closed(attempt):
    attempt(prompt="canary-in-an-earlier-run")
    run = attempt(search(), search(path=".agentkit"), call("Glob", pattern=".agentkit/**/*"))
    assert "earlier-run" not in run.sent
    assert run.calls[0].text == "open.txt:1:canary-open"


def test_writes_stay_in_writable_folders(attempt, project, tmp_path):
    (project / "drafts").mkdir()
    (project / "drafts/away").symlink_to(tmp_path / "outside")
    paths = [
        "a.md",
        "drafts/away/a.md",
        "drafts/.env",
        "drafts/.git/hooks/x",
        "drafts/.claude/settings.json",
    ]
    writes = [call("Write", file_path=path, content="x") for path in [*paths, "drafts/a.md"]]
    run = attempt(reply(*writes), writable_dirs=["drafts"])
    assert [path for path in [*paths, "drafts/a.md"] if (project / path).exists()] == [
        "drafts/a.md"
    ]
    assert len(run.result.denials) == 5


def test_a_long_search_result_is_cut_and_not_moved_out_of_reach(attempt, project):
    (project / "long.txt").write_text(f"canary {'x' * 400}\n" * 240)
    (found,) = attempt(search(path="long.txt")).calls
    assert len(found.text) > 15_000
    assert "Narrow the search" in found.text
