from agentkit.knowledge import FileStore, PageType
from agentkit.testing import call, rehearse
from agentkit.testing.rehearsal import write_files
from tests.support.sessions import Plain, statuses


class Learner(Plain):
    extensions = ("knowledge", "sources")
    page_types = (PageType("recipe", folder="recipes", description="A dish", fields=("serves",)),)


def create(slug, content="Text.", type="concept", **more):
    return call(
        "knowledge_create", type=type, slug=slug, title=slug.title(), content=content, **more
    )


def outcomes(results):
    return [result.status for result in results]


def test_pages_go_in_together_or_not_at_all(use, project):
    milk = {"type": "concept", "slug": "milk", "title": "Milk", "content": "[Tea](concept/tea)"}
    results = use(
        create("tea", "[Milk](concept/milk)"),
        create("tea", "[Milk](concept/milk) [Gone](entity/gone)", also=[milk]),
        create("tea", "[Milk](concept/milk)", also=[milk]),
        create("tea"),
        create("../tea"),
        create("chai", fields={"status": "retired"}),
        create("chai", type="recipe", fields={"serves": 2}),
        call("knowledge_read", page="concept/milk"),
        call("knowledge_index"),
        agent=Learner,
    )
    assert outcomes(results) == [
        "error",
        "error",
        "ok",
        "error",
        "error",
        "error",
        "ok",
        "ok",
        "ok",
    ]
    assert "Linked from: concept/tea" in results[7].text
    assert results[8].text == "concept/milk: Milk\nconcept/tea: Tea\nrecipe/chai: Chai (serves: 2)"
    assert (project / "knowledge/recipes/chai.md").exists()


def test_six_words_of_which_two_match_give_ranked_results(use):
    query = call("knowledge_search", query="what temperature suits green tea best")
    results = use(
        create("a", "Black tea."),
        create("b", "Green tea."),
        create("c", "Gin."),
        query,
        agent=Learner,
    )
    assert results[-1].text == "concept/b: B\n  Green tea.\nconcept/a: A\n  Black tea."


def test_an_edit_needs_one_match_and_a_rewrite_never_loses_a_persons_change(use, project):
    def by_hand(session):
        with (project / "knowledge/concepts/tea.md").open("a") as file:
            file.write("Mine.")

    rewrite = call("knowledge_rewrite", page="concept/tea", content="New.")
    edits = (
        call("knowledge_edit", page="concept/tea", old_text=old, new_text="!")
        for old in ("o", "two")
    )
    read, overview = (
        call("knowledge_read", page="concept/tea"),
        call("knowledge_rewrite", page="overview", content="Hi."),
    )
    results = use(
        create("tea", "one two"), by_hand, *edits, rewrite, read, rewrite, overview, agent=Learner
    )
    assert outcomes(results) == ["ok", "error", "ok", "error", "ok", "ok", "ok"]
    assert results[4].text.endswith("one !\nMine.")


def test_superseding_retiring_checking_and_restoring(use, project, agentkit):
    write_files(project, {"sources/a.txt": "A", "sources/b.txt": "B"})
    results = use(
        create("old"),
        create("new", "[Old](concept/old)"),
        create("a", "[New](concept/new)", type="summary", fields={"source": "sources/a.txt"}),
        call("knowledge_supersede", page="concept/old", by="concept/new", reason="Dated."),
        call("knowledge_search", query="old"),
        call("knowledge_retire", page="concept/new", reason="Wrong."),
        lambda session: (project / "sources/a.txt").write_text("Changed"),
        call("knowledge_check"),
        agent=Learner,
    )
    assert "concept/old" in results[4].text
    assert results[-1].text.splitlines() == [
        "summary/a links to concept/new, which is retired.",
        "summary/a is an orphan: no page links to it.",
        "The source of summary/a has changed or gone: sources/a.txt.",
        "sources/b.txt has no summary.",
    ]
    assert agentkit("knowledge", "check", code=1).stdout == results[-1].text + "\n"
    assert (
        "which is retired" in agentkit("check", "shop", "--set", "knowledge_dir=knowledge").stdout
    )
    assert "concept/new:" not in agentkit("knowledge", "search", "new").stdout
    agentkit("knowledge", "restore", "concept/new")
    assert '"status": "active"' in agentkit("knowledge", "show", "concept/new").stdout
    assert "Perhaps: concept/new" in agentkit("knowledge", "show", "new", code=2).stderr


def test_the_wiki_is_reached_only_through_its_tools_and_denied_pages_stay_denied():
    files = {"knowledge/concepts/tea.md": "Green.", "knowledge/entities/boss.md": "Green canary."}
    script = [
        call("Read", file_path="knowledge/concepts/tea.md"),
        call("Write", file_path="knowledge/concepts/x.md", content=""),
        call("Write", file_path="sources/x.md", content=""),
        call("knowledge_read", page="entity/boss"),
        call("knowledge_search", query="green"),
        call("knowledge_retire", page="concept/tea", reason="No."),
        "Done.",
    ]
    run = rehearse(
        Learner,
        "Go.",
        script=script,
        files=files,
        writable_dirs=".",
        denied_paths="boss.md",
        mode="autonomous",
    )
    assert statuses(run) == ["denied", "denied", "denied", "error", "ok", "denied"]
    assert ("concept/tea" in run.calls[4].text, "canary" in run.sent) == (True, False)


def test_an_agent_can_bring_its_own_store_and_words(use, tmp_path):
    class Elsewhere(Learner):
        tool_descriptions = {"knowledge_search": "Find a recipe."}  # noqa: RUF012

        def knowledge_store(self):
            return FileStore(tmp_path / "elsewhere")

    assert "Find a recipe." in rehearse(Elsewhere, "Go.", script=[create("tea"), "Done."]).sent
    assert (tmp_path / "elsewhere/concepts/tea.md").exists()
