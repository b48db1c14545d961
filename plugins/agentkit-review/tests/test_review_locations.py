"""Findings point at lines that exist."""

import json

from hypothesis import given, settings
from hypothesis import strategies as st

from agentkit.testing import call
from agentkit_review.patches import last_lines


def found(*places):
    findings = []
    for file, line in places:
        finding = {"file": file, "line": line, "severity": "critical", "reason": "Bad."}
        findings.append({**finding, "location_exists": True})
    return call("StructuredOutput", summary="Look.", findings=findings)


def marks(result):
    return {one["file"]: one["location_exists"] for one in result["data"]["findings"]}


def test_a_wrong_place_is_sent_back_twice_and_then_marked(repo, agentkit, model):
    repo.branch({"app.py": "one\n", ".env": "A=1\n"}, {"new.py": "one\ntwo"})
    repo.git("switch", "main")
    result = found((".env", 1), ("./app.py", 1), ("ghost.py", 1), ("new.py", 2))
    model.add(call("git_diff", revisions="main..topic"), result, result, result)
    done = agentkit.json("run", "review", "main..topic")
    assert marks(done) == {".env": False, "app.py": True, "ghost.py": False, "new.py": True}
    assert "ghost.py:1: critical (no such file or line)" in done["text"]
    assert json.dumps(model.requests[-1]).count("There is no file 'ghost.py'") == 2
    assert "location_exists" not in json.dumps(model.requests[0])


def test_a_piped_diff_need_not_match_the_files(repo, agentkit, model):
    repo.branch({"app.py": "one\n"}, {"café.py": "one\ntwo\n"})
    diff = repo.git("diff", "main..topic")
    repo.git("switch", "main")
    model.add(found(("café.py", 3)), found(("café.py", 2)))
    assert marks(agentkit.json("run", "review", input=diff)) == {"café.py": True}
    assert "has 2 lines, so no line 3" in model.sent


def test_piped_code_is_marked_without_another_request(agentkit, model):
    model.add(found(("input", 1)))
    assert marks(agentkit.json("run", "review", input="x = 1 / 0")) == {"input": False}


def test_the_files_of_a_diff(repo):
    repo.branch(
        {"gone.py": "gone\n", "old.py": "kept\n", "a b.py": "line\n" * 30},
        {"gone.py": None, "old.py": None, "new.py": "kept\n", "a b.py": "line\n" * 31},
    )
    for prefixes in ([], ["--no-prefix"]):
        files = last_lines(repo.git("diff", "main..topic", *prefixes))
        assert (files["a b.py"], files["gone.py"]) == (31, 0)
    assert last_lines(repo.git("diff", "main..topic"))["new.py"] == 0


@settings(derandomize=True, deadline=None, database=None, max_examples=50)
@given(st.lists(st.sampled_from(["--- ", "+++ ", "@@ -1 +", "2 @@", '"', "\\", "\n", "é", "b/"])))
def test_any_text_can_be_read_as_a_diff(pieces):
    assert all(line >= 0 for line in last_lines("".join(pieces)).values())
