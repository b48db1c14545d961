"""`rules try`, and both commands over runs that the real engine made."""

import shutil
import tomllib

from agentkit import Answer, Session
from agentkit.testing import call, rehearse, reply
from tests.support.command import REPO
from tests.support.past_runs import made, review_of, tried, write_run
from tests.support.sessions import finish, in_loop
from tests.support.trader import Trader


def tea(units):
    return call("order", item="tea", units=units)


def changes_in(changes):
    return [(one.arguments.get("units"), one.before, one.after) for one in changes]


def files_under(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if "site" not in path.parts}


class ByUnits:
    """Refuses 50, cuts 70 down, and is away for 5."""

    async def ask(self, question):
        match question.arguments["units"]:
            case 5:
                raise EOFError
            case 50:
                return Answer("no: too many")
            case 70:
                return Answer("yes", arguments={"units": 2})
        return Answer("yes")


@in_loop
async def make_runs(project, model):
    """Five yeses, of which one parked. Then a fork of them all, with one more yes."""
    options = {"project": project, "asker": ByUnits()}
    model.add(reply(*map(tea, (1, 2, 50, 3, 70, 4))), tea(5), "Done.")
    async with Session.open(Trader, **options) as session:
        assert (await finish(session.send("Go."))).status == "parked"
        assert (await finish(session.answer(Answer("yes")))).status == "done"
    model.add(tea(80), "Done.")
    async with Session.resume("last", agent=Trader, fork=True, **options) as fork:
        assert (await finish(fork.send("More."))).status == "done"


def test_from_real_runs_to_a_suggestion_and_its_trial(agentkit, install, project, model, tmp_path):
    install("trader", "from tests.support.trader import agentkit_agents")
    make_runs(project, model)
    (project / "agentkit.toml").write_text("""
        rules.allow = ["pay"]
        provider.api_key = { env = "UNSET" }
    """)
    before = files_under(tmp_path)
    printed = agentkit("rules", "suggest").stdout
    assert agentkit.json("rules", "try")["changes"] == []
    assert files_under(tmp_path) == before
    kept, rule = tomllib.loads(printed)["agents"]["trader"]["rules"]["allow"]
    assert (kept, rule["arguments"]["units"]) == ("pay", {"minimum": 1, "maximum": 5})
    assert "# 5 yeses in 1 run" in printed

    file = tmp_path / "new rules.toml"
    file.write_text(printed, encoding="utf-8-sig", newline="\r\n")
    report = agentkit.json("rules", "try", file, "--agent", "trader", "--since", "1h")
    assert (report["runs"], report["judged"], report["changed"]) == (2, 8, 5)
    assert {(one["before"], one["after"]) for one in report["changes"]} == {("approved", "allowed")}

    file.write_text('model = "opus"\n[rules]\nallow = ["order"]')
    done = agentkit("rules", "try", file)
    steps = ["refused by a person → allowed: 1", "units=70", "asked → allowed: 6", "8 changed"]
    assert sorted(steps, key=done.stdout.index) == steps
    assert "not tried: model" in done.stderr
    assert "does not exist" in agentkit("rules", "try", "absent.toml", code=2).stderr
    file.write_text("")
    assert "no setting to try" in agentkit("rules", "try", file).stderr
    file.write_text("[rules]\nalow = []")
    assert "Did you mean 'allow'" in agentkit("rules", "try", file, code=2).stderr


def test_a_plan_and_yes_to_calls_like_this_are_judged_as_they_were(project):
    script = [tea(1), call("present_plan", plan="Order."), tea(8), tea(5), tea(9), "Done."]
    answers = ["yes", "similar", "no"]
    rehearse(Trader, "Go.", script=script, answers=answers, project=project, mode="plan")
    assert tried(project) == []
    assert changes_in(tried(project, 'rules.ask = ["order"]')) == [(5, "allowed", "asked")]


def test_counts_approvals_and_the_mark_last_for_their_own_run(project):
    def order(units, answer):
        return made("order", answer, item="tea", units=units)

    write_run(project, [order(1, "yes"), order(2, "yes"), order(3, "no")])
    write_run(project, [order(4, "always"), order(5, None), made("fetch", None), order(6, None)])
    assert tried(project) == []
    assert changes_in(tried(project, 'rules.allow = [{ tool = "order", times = 2 }]')) == [
        (1, "approved", "allowed"),
        (2, "approved", "allowed"),
        (4, "approved", "allowed"),
    ]
    assert changes_in(tried(project, 'after_untrusted = "ask"')) == [(6, "allowed", "asked")]
    assert len(tried(project, 'mode = "autonomous"')) == 4


def test_an_address_counts_as_given_only_once_it_was(project):
    urls = ["https://market.example/today", "https://tea.example/?stock=9"]
    write_run(project, [made("fetch", None), *(made("fetch", None, url=url) for url in urls)])
    changes = tried(project, 'after_untrusted = "ask"')
    assert [one.arguments for one in changes] == [{"url": urls[1]}]


def test_a_file_replaces_only_the_lists_that_it_has(project):
    (project / "agentkit.toml").write_text('[rules]\nallow = ["pay"]\ndeny = ["jot"]')
    refused = made("jot", None, text="a", line={"verdict": "deny"})
    write_run(project, [made("pay", None, amount=1), refused])
    assert tried(project) == []
    assert changes_in(tried(project, "rules.deny = []")) == [(None, "denied", "allowed")]


def test_a_file_in_the_runs_own_folder_is_still_within_reach(project):
    own = project / ".agentkit/runs/20260101-000000/files/a.md"
    write_run(project, [made("Read", None, file_path=str(own))])
    write_run(project, [made("Read", None, file_path=str(own))])
    assert [(one.run, one.after) for one in tried(project)] == [("20260101-000001", "denied")]


def test_damage_and_a_missing_agent_cost_only_themselves(project):
    calls = [made("order", item="tea")]
    no_record, torn, cut = (write_run(project, calls) for _ in range(3))
    write_run(project, calls, agent="gone")
    (no_record / "run.json").write_text("[]")
    with (torn / "transcript.jsonl").open("a") as file:
        file.write('{"type": "call", "arguments": 1}\n{"ty')
    shutil.rmtree(write_run(project, [made("order", item="tea " * 600)]) / "arguments")
    review = review_of(project)
    assert len(list(review.calls())) == 4
    assert sorted(review.unjudged.values()) == [1, 1]
    named = [no_record.name, f"{torn.name} has damaged lines", "'gone'"]
    for words, problem in zip(named, review.problems, strict=True):
        assert words in problem
    assert cut.name not in str(review.problems)


def test_the_runs_of_earlier_releases(agentkit, project, tmp_path):
    for sample in ("1/project/runs", "2/runs"):
        runs = project / ".agentkit/runs"
        shutil.copytree(REPO / "tests/samples" / sample, runs, dirs_exist_ok=True)
    shutil.copy(REPO / "tests/samples/1/project/agentkit.toml", project)
    file = tmp_path / "more.toml"
    file.write_text('rules.allow = ["order"]')
    report = agentkit.json("rules", "try", file)
    assert (report["runs"], report["judged"], report["unjudged"]) == (3, 8, 0)
    changes = [(one["tool"], one["before"], one["after"]) for one in report["changes"]]
    waiting = ("order", "unanswered", "allowed")
    assert changes == [waiting, waiting, ("order", "edited", "allowed")]  # Its answer is unused.


def test_an_older_run_names_no_question_and_no_full_tool(project):
    old = {"full_name": None, "question": None}
    write_run(
        project,
        [
            made("order", "yes", line=old, item="tea", units=1),
            made("order", "no", line=old, item="tea", units=2),
            made("jot", None, line=old, text="a"),
            made("of_a_server", None, line=old),
        ],
    )
    changes = tried(project, 'rules.allow = ["order"]')
    assert changes_in(changes) == [(1, "approved", "allowed"), (2, "refused", "allowed")]
    review = review_of(project)
    list(review.calls())
    assert review.unjudged.total() == 1
