"""Undo and diff cover what Bash changes, turn by turn."""

import asyncio
import os
import shutil
import stat
import tempfile
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from agentkit import Session, UsageError
from agentkit.runs import find_run
from agentkit.testing import call
from agentkit.testing.rehearsal import write_files
from agentkit.toolbox.shell import baseline
from tests.support.command import stored_text
from tests.support.repository import git
from tests.support.sessions import Shell, finish, in_loop
from tests.support.shop import TOKEN


def opened(project, **settings):
    usual = {"writable_dirs": ["."], "secrets": {"token": TOKEN}, "mode": "autonomous"}
    return Session.open(Shell, project=project, **usual | settings)


async def run(session, command):
    result = await finish(session.command(f"!{command}"))
    assert (result.status, result.denials) == ("done", ()), result


def state_of(folder):
    state = {}
    for parent, folders, files in os.walk(folder):
        folders[:] = set(folders) - {".agentkit"}
        for path in (Path(parent, name) for name in folders + files):
            content = path.is_file() and not path.is_symlink() and path.read_bytes()
            mode = path.lstat().st_mode
            target = stat.S_ISLNK(mode) and path.readlink()
            state[path.relative_to(folder)] = (stat.S_ISDIR(mode) or mode, content, target)
    return state


def warnings_of(session, project):
    entries = find_run(session.id, project).transcript()
    return [entry["text"] for entry in entries if entry.get("level") == "warning"]


@pytest.mark.parametrize("name", ["app.py", "build/app.py"])
@pytest.mark.parametrize("sandbox", [True, False])
@in_loop
async def test_an_edit_a_formatter_and_an_edit_are_undone_whole(project, model, name, sandbox):
    write_files(project, {name: "a=1\n", ".gitignore": "build/"})
    model.add(
        call("Read", file_path=name), call("Edit", file_path=name, old_string="1", new_string="2")
    )
    model.add(call("Bash", command=f"sed -i 's/=/ = /' {name}"), call("Read", file_path=name))
    model.add(call("Edit", file_path=name, old_string="2", new_string="3"), "Done.")
    async with opened(project, sandbox=sandbox) as session:
        await finish(session.send("Go."))
        assert (project / name).read_text() == "a = 3\n"
        assert find_run("last", project).diff().endswith("@@ -1 +1 @@\n-a=1\n+a = 3\n")
        assert await session.undo() == [name]
    assert (project / name).read_text() == "a=1\n"


def test_the_commands_go_back_turn_by_turn_and_show_no_secret(agentkit, project, model):
    write_files(project, {"app.ini": f"token={TOKEN}\nport=1\n"})
    first = state_of(project)

    @in_loop
    async def two_turns():
        async with Session.open("shop", project=project, writable_dirs=["."]) as session:
            model.add(
                call("Read", file_path="app.ini"), call("Write", file_path="a/b", content="b")
            )
            model.add("Done.", call("Edit", file_path="app.ini", old_string="=1", new_string="=2"))
            model.add("Done.")
            await finish(session.send("One."))
            await finish(session.send("Two."))

    two_turns()
    patch = agentkit("runs", "diff").stdout
    assert " token=[secret:token]\n-port=1\n+port=2\n" in patch
    assert "+++ b/a/b\n" in patch
    assert "app.ini" not in agentkit("runs", "diff", "--turn", "1").stdout
    assert "Turns that changed files: 2" in agentkit("runs", "diff", "--turn", "3", code=2).stderr
    undone = [agentkit("runs", "undo").stdout for _turn in range(3)]
    assert undone == ["Restored app.ini\n", "Restored a/b\n", "There is nothing to undo.\n"]
    assert state_of(project) == first
    assert agentkit("runs", "diff").stdout == ""
    assert "+port=2" in agentkit("runs", "diff", "--turn", "-1").stdout


@in_loop
async def test_no_copy_holds_a_secret_or_a_denied_file(project, model, scratch):
    write_files(project, {"app.ini": f"token={TOKEN}\n", ".env": "canary", "other": "untouched"})
    async with opened(project) as session:
        await run(session, "cp app.ini copy; echo more >> app.ini")
        kept = stored_text(project / ".agentkit") + stored_text(scratch)
        assert [word in kept for word in ("s3cret", "canary", "untouched")] == [False] * 3
        assert await session.undo() == ["app.ini", "copy"]
    assert (project / "app.ini").read_text() == f"token={TOKEN}\n"


@in_loop
async def test_a_persons_work_between_and_after_turns_is_kept(project, model):
    write_files(project, {"a": "1\n", "mine": "1\n"})
    async with opened(project) as session:
        await run(session, "echo 2 >> a; mkdir new")
        write_files(project, {"a": "theirs\n", "mine": "2\n", "new/theirs": ""})
        await run(session, "echo 3 >> a")
        assert "theirs\n+3" in find_run("last", project).diff()
        assert await session.undo() == ["a"]
        with pytest.raises(UsageError, match="a has changed since"):
            await session.undo()
        write_files(project, {"a": "1\n2\n"})
        await session.undo()
    assert [(project / name).read_text() for name in ("a", "mine", "new/theirs")] == [
        "1\n",
        "2\n",
        "",
    ]


@in_loop
async def test_what_is_left_out_is_named_and_left_alone(project, model):
    ignore = "\ufeffbuild/\r\n*.log\r\n!keep.log\r\n"
    write_files(project, {".gitignore": ignore, "build/a": "1", "keep.log": "1", "x.log": "1"})
    write_files(project, {"at": b"1" * 10 * 2**20, "past": b"1" * (10 * 2**20 + 1)})
    async with opened(project) as session:
        await run(
            session, "echo 2 | tee at past build/a keep.log x.log; rm .gitignore; touch build/b"
        )
        await run(session, "mkdir -p node_modules/x")
        assert find_run("last", project).diff().startswith("# Left out, as ignored: build/, node_m")
        assert await session.undo() == [".gitignore", "at", "build/b", "keep.log", "x.log"]
        assert warnings_of(session, project) == [
            "Left out, as ignored: build/, node_modules/",
            "Left out, as over 10 MiB: past",
        ]
        await run(session, "echo 3 | tee keep.log x.log")
        assert await session.undo() == ["keep.log"]
    assert [(project / name).read_text() for name in ("build/a", "past")] == ["2\n"] * 2
    assert (project / "at").stat().st_size == 10 * 2**20


@in_loop
async def test_a_writable_folder_is_followed_though_git_ignores_it(project, model, monkeypatch):
    write_files(project, {".gitignore": "out/", "out/sub/a": "1"})
    async with opened(project, writable_dirs=["out"]) as session:
        await run(session, "rm -r out/sub")
        assert await session.undo() == ["out/sub/a"]
        monkeypatch.setattr(baseline, "MAX_TOTAL_BYTES", 1)
        await run(session, "rm out/sub/a")
        assert await session.undo() == []
        assert "no room for a copy: out/sub/a" in warnings_of(session, project)[0]


@pytest.mark.parametrize("by_model", [True, False])
@in_loop
async def test_an_interrupted_command_can_be_undone(project, model, by_model):
    command = "touch made; sleep 600"
    model.add(call("Bash", command=command))
    async with opened(project) as session:
        turn = session.send("Go.") if by_model else session.command(f"!{command}")
        ending = asyncio.create_task(finish(turn))
        while not (project / "made").exists():  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        await session.interrupt()
        assert (await ending).status == "interrupted"
        assert await session.undo() == ["made"]


@in_loop
async def test_a_folder_that_became_a_link_is_never_written_through(project, model, home):
    write_files(project, {"d/f": "old"})
    write_files(home, {"f": "private"})
    async with opened(project) as session:
        await run(session, f"rm -r d; ln -s {home} d")
        assert "private" not in find_run("last", project).diff()
        await session.undo()
    assert ((project / "d/f").read_text(), (home / "f").read_text()) == ("old", "private")


@in_loop
async def test_git_can_apply_the_patch(project, model, tmp_path):
    files = {
        "a b é.txt": "1\r\n2",
        "gone": "x\n",
        "run": "",
        'odd\n"name': "1\n",
        "latin": b"\xe9\n",
    }
    write_files(project, {**files, "long": "".join(f"{n}\n" for n in range(9000))})
    shutil.copytree(project, tmp_path / "copy")
    async with opened(project) as session:
        await run(session, "echo 3 | tee -a a* odd* latin; rm gone; chmod +x run; ln -s run link")
        await run(session, "sed -i '10d;8000d' long; touch empty; seq 6000 > new")
    patch = find_run("last", project).diff()
    git(tmp_path / "copy", "apply", stdin=patch.encode(errors="surrogateescape"))
    assert state_of(tmp_path / "copy") == state_of(project)


paths = st.lists(st.sampled_from("ab"), min_size=1, max_size=2).map("/".join)
shapes = ["echo $RANDOM >> {0}", "mkdir -p {0}", "rm -rf {0}", "mv {0} {1}", "ln -s {1} {0}"]
steps = st.builds(str.format, st.sampled_from([*shapes, "chmod +x {0}"]), paths, paths)


@settings(max_examples=25)
@given(turns=st.lists(st.lists(steps, min_size=1, max_size=4).map("; ".join), max_size=3))
@example(turns=["rm -r a; echo x > a", "rm a b; mkdir a b; touch b/a", "mv b c; ln -s c b"])
def test_undoing_every_turn_passes_through_every_earlier_state(tmp_path, model, turns):
    project = Path(tempfile.mkdtemp(dir=tmp_path))
    write_files(project, {"a/a": "1", "a/b": b"\0\xff", "b": "2"})

    @in_loop
    async def play():
        states = [state_of(project)]
        async with opened(project, sandbox=False) as session:
            for command in turns:
                await run(session, command)
                if state_of(project) != states[-1]:
                    states.append(state_of(project))
            while states:
                assert state_of(project) == states.pop()
                assert bool(await session.undo()) == bool(states)

    play()


@pytest.mark.parametrize(
    ("command", "place"),
    [("mv app server", "app/local.db"), ("mv data assets", "assets/a"), ("gzip big", "big.gz")],
)
@in_loop
async def test_undo_never_deletes_the_only_copy_of_something(project, model, command, place):
    write_files(
        project, {".gitignore": "/app/local.db\n/data/", "app/local.db": "1", "data/a": "1"}
    )
    write_files(project, {"big": bytes(11 * 2**20), "code.py": "1"})
    async with opened(project) as session:
        await run(session, f"{command}; echo 2 > code.py")
        await session.undo()
        is_kept = any(text.startswith("Kept") for text in warnings_of(session, project))
    assert ((project / place).exists(), (project / "code.py").read_text()) == (True, "1")
    assert (is_kept, (project / "server").exists()) == (command != "mv app server", False)


@in_loop
async def test_a_change_that_is_left_out_does_not_hold_up_the_rest(project, model):
    write_files(project, {"a": "1", "x.db": "1", ".gitignore": "*.db", "__pycache__/a": ""})
    async with opened(project) as session:
        await run(session, "echo 2 | tee a log new; rm -r x.db __pycache__; chmod 700 .")
        await run(session, "truncate -s 11M log")
        write_files(project, {"x.db": "theirs"})
        assert await session.undo() == ["a", "new"]
    assert (project / "x.db").read_text() == "theirs"


@in_loop
async def test_a_secret_in_a_name_or_a_binary_file_is_masked_too(project, model):
    secret = "hunter-two-three"
    write_files(project, {"conf": secret, "blob": b"\0\xff" + secret.encode() + b"\xfe"})
    before = state_of(project)
    async with opened(project, secrets={"pw": secret}) as session:
        await run(session, 'touch "a-$(cat conf)"; rm blob')
        assert secret not in stored_text(project / ".agentkit") + find_run("last", project).diff()
        assert await session.undo() == ["a-[secret:pw]", "blob"]
    assert state_of(project) == before


@in_loop
async def test_without_a_sandbox_a_denied_file_that_was_moved_is_kept(project, model):
    write_files(project, {".env": "mine", ".git/HEAD": "mine"})
    async with opened(project, sandbox=False) as session:
        await run(session, "mv .env env.txt; mv .git old")
        assert await session.undo() == []
    assert [(project / name).read_text() for name in ("env.txt", "old/HEAD")] == ["mine"] * 2
