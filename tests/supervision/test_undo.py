import pytest

from agentkit import Answer, Session, UsageError
from agentkit.testing import call
from tests.support.command import stored_text
from tests.support.sessions import finish, in_loop
from tests.support.shop import TOKEN, Shop

ORIGINAL = f"\ufefftoken={TOKEN}\r\nport=1\r\n".encode()


def edit(old, new):
    return call("Edit", file_path="app.ini", old_string=old, new_string=new)


@pytest.fixture
def opened(project, model):
    (project / "app.ini").write_bytes(ORIGINAL)
    (project / "app.ini").chmod(0o750)
    model.add(call("Read", file_path="app.ini"), edit("port=1", "port=2"), edit("port=2", "port=3"))
    model.add(call("Write", file_path="new.txt", content="new"), "Done.")
    return Session.open(Shop, project=project, writable_dirs=["."])


@in_loop
async def test_undo_restores_exactly_with_no_secret_in_the_copies(opened, project, model):
    async with opened as session:
        await finish(session.send("Go."))
        assert b"port=3" in (project / "app.ini").read_bytes()
        assert "s3cret" not in stored_text(project / ".agentkit")
        assert await session.undo() == ["app.ini", "new.txt"]
        assert await session.undo() == []
        model.add("Noted.")
        await finish(session.send("Well?"))
    assert (project / "app.ini").read_bytes() == ORIGINAL
    assert (project / "app.ini").stat().st_mode & 0o777 == 0o750
    assert not (project / "new.txt").exists()
    assert "undid your latest changes to: app.ini, new.txt" in model.sent


@in_loop
async def test_undo_goes_back_one_changing_turn(opened, project, model):
    model.add(edit("port=3", "port=4"), "Done.", "Nothing to change.")
    async with opened as session:
        for _ in range(3):
            await finish(session.send("Go."))
        assert await session.undo() == ["app.ini"]
    assert b"port=3" in (project / "app.ini").read_bytes()


@in_loop
async def test_undo_never_overwrites_a_persons_later_change(opened, project):
    async with opened as session:
        await finish(session.send("Go."))
        (project / "new.txt").write_text("mine")
        with pytest.raises(UsageError, match=r"new\.txt has changed"):
            await session.undo()
    assert b"port=3" in (project / "app.ini").read_bytes()
    assert (project / "new.txt").read_text() == "mine"


@in_loop
async def test_a_turn_that_parks_is_still_one_turn(opened, project, model):
    model.add(call("order"), call("Write", file_path="later.txt", content=""), "Done.")
    async with opened as session:
        await finish(session.send("Go."))
        await finish(session.send("More."))
    async with Session.resume("last", agent=Shop, project=project) as session:
        await finish(session.answer(Answer("yes")))
        assert await session.undo() == ["later.txt"]
