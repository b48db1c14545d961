import itertools
import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentkit import ToolError
from agentkit.knowledge import FileStore, Page, PageType, check_store
from agentkit.testing.rehearsal import write_files

CLEAN = "---\ntitle: Thé vert\naliases: [sencha]\n---\nSee [the shop](../entities/shop.md).\n"


def found(store, query):
    return [hit.id for hit in store.search(query, 10)]


def test_the_file_store_conforms_and_the_suite_can_fail(project):
    numbers = itertools.count()
    check_store(lambda: FileStore(project / str(next(numbers))))

    class Forgetful(FileStore):
        def backlinks(self, id):
            return []

    with pytest.raises(AssertionError, match="backlinks"):
        check_store(lambda: Forgetful(project / str(next(numbers))))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("[sencha]", "\n  - sencha"),
        CLEAN.replace("aliases:", "note: see: this\naliases:"),
        CLEAN.replace("../entities", "entities"),
    ],
)
def test_a_page_as_editors_save_it_reads_like_a_clean_one(project, text):
    write_files(project, {"concepts/tea.md": text})
    page = FileStore(project).read("concept/tea")
    assert (page.title, page.fields["aliases"]) == ("Thé vert", ["sencha"])
    assert page.content == "See [the shop](entity/shop)."


def test_a_save_keeps_a_persons_keys_and_comments_and_writes_links_as_paths(project):
    own = "# Mine.\ncontent: yes  # Why not.\nstatus: draft\ndc:a: 2026-01-02\ndc:b: 2\n"
    write_files(project, {"concepts/tea.md": CLEAN.replace("---\n", f"---\n{own}", 1)})
    store = FileStore(project)
    page = store.read("concept/tea")
    store.write([replace(page, content="[a](concept/milk#top) `[b](concept/code)`")], "Edited.")
    text = (project / "concepts/tea.md").read_text()
    assert text.startswith(f"---\n{own}")
    assert text.endswith("[a](milk.md#top) `[b](concept/code)`\n")
    assert "[Thé vert](concepts/tea.md) (aliases: sencha)" in (project / "index.md").read_text()
    assert "Edited." in (project / "log.md").read_text()


def test_hand_edits_are_followed_and_a_bad_page_or_cache_stops_nothing(project):
    write_files(project, {"concepts/tea.md": "Green.", "index.md": "My own index."})
    store = FileStore(project)
    assert found(store, "green") == ["concept/tea"]
    (project / "concepts/tea.md").write_text("Black, now.")
    assert (found(store, "green"), found(store, "black")) == ([], ["concept/tea"])
    write_files(
        project,
        {"concepts/bad.md": b"\xff\xfe", "concepts/My Note.md": "", "concepts/new.md": "Black."},
    )
    next(project.glob(".cache/*.sqlite")).write_text("not a database" * 99)
    assert sorted(found(store, "black")) == ["concept/new", "concept/tea"]
    assert len(store.faults()) == 2
    shutil.rmtree(project / ".cache")
    (project / "concepts/tea.md").unlink()
    assert store.ids() == ["concept/new"]
    assert (project / "index.md").read_text() == "My own index."


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("Crème brûlée", "CREME"),
        ("Die Straße", "strasse"),
        ("brewing methods", "brew"),
        ("Зелёный чай", "зеленый"),
        ("東京の緑茶店", "緑茶"),
        ("我喜欢喝茶", "茶"),
        ("ฉันชอบชาเขียวมาก", "ชาเขียว"),
        ("녹차를 마신다", "녹차"),
        ("हरी चाय अच्छी", "चाय"),
        ("شَاي أخضر", "شاي"),
    ],
)
def test_search_in_every_script(project, text, query):
    write_files(project, {"concepts/a.md": f"Intro.\n{text}", "concepts/b.md": "Coffee 咖啡 चीनी"})
    (hit,) = FileStore(project).search(query, 10)
    assert (hit.id, hit.snippet) == ("concept/a", text)


def test_a_link_cannot_lead_a_page_out_of_the_folder(project):
    write_files(project, {"wiki/log.md": "", "private/tea.md": "canary"})
    (project / "wiki/concepts").symlink_to("../private")
    store = FileStore(project / "wiki")
    assert found(store, "canary") == []
    with pytest.raises(ToolError, match="leads out"):
        store.write([Page("concept/new", "New", "")], "No.")


def test_pages_that_a_crash_left_half_written_are_finished(project):
    pending = {"format": 1, "pages": {"concepts/a.md": "A", "concepts/b.md": "B", "../x.md": "X"}}
    write_files(project, {"concepts/a.md": "A", ".cache/pending.json": json.dumps(pending)})
    assert FileStore(project).ids() == ["concept/a", "concept/b"]
    assert not (project.parent / "x.md").exists()


WRITER = """
import pathlib, sys
from dataclasses import replace
from agentkit.knowledge import ConflictError, FileStore
store, done = FileStore(pathlib.Path(sys.argv[1])), 0
while done < 15:
    page = store.read("concept/count")
    try:
        store.write([replace(page, content=str(int(page.content) + 1))], "Counted.")
        done += 1
    except ConflictError:
        pass
"""


def test_no_write_is_lost_between_processes(project):
    write_files(project, {"concepts/count.md": "0"})
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, project]) for _ in range(3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    assert FileStore(project).read("concept/count").content == "45"


TEXT = st.text(st.characters(codec="utf-8", exclude_characters="\r"))


@settings(max_examples=50)
@given(TEXT.filter(str.strip), TEXT | st.just("---\na: b\n---"), st.lists(TEXT, max_size=2))
def test_any_page_reads_back_as_written(tmp_path_factory, title, content, aliases):
    store = FileStore(tmp_path_factory.mktemp("wiki"))
    store.write([Page("concept/a", title, content, {"aliases": aliases})], "Made.")
    page = store.read("concept/a")
    assert (page.title, page.content, page.fields["aliases"]) == (title, content.strip(), aliases)
    assert set(found(store, content)) <= {"concept/a"}


def test_stores_with_different_types_share_a_folder(project):
    write_files(
        project, {"recipes/soup.md": "Hot.", "concepts/tea.md": "---\nstatus: Retired\n---"}
    )
    cook = FileStore(project, [PageType("recipe", folder="recipes", description="A dish")])
    plain = FileStore(project)
    assert cook.ids() == ["recipe/soup"]
    (project / "recipes/soup.md").write_text("Cold, now.")
    plain.write([replace(plain.read("concept/tea"), status="active")], "Restored.")
    assert (plain.ids(), plain.faults()) == (["concept/tea"], [])
    assert "recipes/soup.md" in (project / "index.md").read_text()
    assert found(cook, "cold") == ["recipe/soup"]
