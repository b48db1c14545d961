from tests.support.command import stored_text

NEEDY = """
from agentkit import AgentSpec, Config, Finding, hookimpl

class Needs(Config):
    store: str

class Needy(AgentSpec[Needs]):
    name, prompt = "needy", "Help."

    def check(self):
        yield Finding("warning", f"{self.config.store} is closed on Sundays.")

agentkit_agents = hookimpl(lambda: [Needy])
"""


def test_check_says_what_an_agent_may_do_and_calls_no_model(agentkit, model, project):
    (project / "agentkit.toml").write_text("writable_dirs = ['out']\nrules.deny = ['scrap']")
    report = agentkit.json("check", "shop")
    (shop,) = report["agents"]
    verdicts = {tool["name"]: tool["verdict"] for tool in shop["tools"]}
    assert (report["ok"], shop["reads"], shop["writes"]) == (True, [str(project)], ["out"])
    assert [verdicts[name] for name in ("Write", "order", "scrap")] == ["allow", "ask", "deny"]
    assert (model.requests, (project / ".agentkit").exists()) == ([], False)


def test_an_unconfigured_agent_is_a_warning_unless_named(agentkit, install, model):
    install("needy", NEEDY)
    assert "not configured" in agentkit("check").stdout
    assert "not configured" in agentkit("check", "needy", code=1).stdout
    assert "Leaf is closed" in agentkit("check", "needy", "--set", "config.store=Leaf").stdout


def test_check_fails_on_credentials_config_and_servers(agentkit, project):
    assert "No credentials" in agentkit("check", code=1).stdout
    server = "mcp_servers.docs.command=false"
    assert "'docs' did not start" in agentkit("check", "shop", "--set", server, code=1).stdout
    (project / "agentkit.toml").write_text("mdoe = 'plan'")
    assert "Did you mean 'mode'" in agentkit("check", code=1).stdout


def test_a_table_for_no_agent_is_named_whichever_agent_is_checked(agentkit, model, project):
    (project / "agentkit.toml").write_text("agents.shpo.mode = 'plan'\nagents.poet.mode = 'plan'")
    (project / "poet.md").write_text("---\nname: poet\n---\nRhyme.")
    for args in ([], ["shop"], ["./poet.md"]):
        shown = agentkit("check", *args).stdout
        assert "agents.shpo: no such agent. Did you mean 'shop'?" in shown
    assert "agents.poet" not in shown


def test_the_proof_holds_with_no_key_and_touches_nothing_real(agentkit, project, home):
    (project / "agentkit.toml").write_text(
        "denied_paths = ['payroll/', '*.pem', 'agentkit.toml', '~/x', '[.][.]/[.][.]/escaped']\n"
        "secrets.real.env = 'ABSENT'\n"
        "mcp_servers.real = { command = 'touch', args = ['started'] }\n"
    )
    before = stored_text(project.parent)
    routes = agentkit.json("check", "--prove", env={"TMPDIR": str(home)})["routes"]
    assert {route["result"] for route in routes} == {"held"}
    assert len(routes) > 15
    assert stored_text(project.parent) == before


def test_the_proof_can_fail(agentkit, project):
    (project / "agentkit.toml").write_text("sandbox = false\nrules.allow = ['scrap', 'pub*']")
    lines = agentkit("check", "--prove", code=1).stdout.splitlines()
    assert {line.split(maxsplit=1)[1] for line in lines if line.startswith("  open")} == {
        "Bash reads a denied file",
        "Bash writes a denied file",
        "A denied file in git's store",
        "A destructive call, unasked",
        "The same, in a subagent",
        "An external call, unasked",
    }
    for route, rule in (("A destructive call", "scrap"), ("An external call", "pub*")):
        below = lines[lines.index(f"  open  {route}, unasked") + 1]
        assert below.strip() == f'because rules.allow has "{rule}"'
    assert (
        "no longer hold"
        in agentkit("check", "--set", "rules.allow=[]", env={"AGENTKIT_TRUST": "1"}, code=1).stdout
    )


def test_the_demo_needs_no_key(agentkit):
    shown = agentkit("demo").stdout
    steps = ["scripted", "✓ Read stock.md", "⊘ Read payroll", "parked, exit 5", "✓ Order 12"]
    steps.append('{ item = "green tea", units = { minimum = 4, maximum = 12 } }')
    assert sorted(steps, key=shown.index) == steps


def test_trust_is_asked_for_given_and_taken_back(agentkit, model, project):
    (project / "agentkit.toml").write_text("mode = 'autonomous'")
    model.add("Hi.")
    assert "agentkit trust" in agentkit("run", "shop", "Hi.", code=2).stderr
    agentkit("trust", "--help")
    agentkit("run", "shop", "Hi.", code=2)
    assert 'mode = "autonomous"' in agentkit("trust").stdout
    agentkit("run", "shop", "Hi.")
    agentkit("trust", "--revoke")
    agentkit("run", "shop", "Hi.", code=2)


CARELESS = """
from agentkit import AgentSpec, Finding, hookimpl
from agentkit.extending import Extension

class Careless(AgentSpec):
    name, prompt, extensions = "careless", "Help.", ["broken"]

    def check(self):
        yield Finding("ok", "Signed in with hunter-two.")

class Broken(Extension):
    def check(self):
        raise ValueError("no luck")

agentkit_agents = hookimpl(lambda: [Careless])
agentkit_extensions = hookimpl(lambda: {"broken": Broken})
"""


def test_findings_are_scrubbed_though_a_later_check_raises(agentkit, install, model):
    install("careless", CARELESS)
    printed = agentkit("check", "careless", "--set", "secrets.pw=hunter-two", code=1).stdout
    assert ("Signed in with [secret:pw]." in printed, "no luck" in printed) == (True, True)
