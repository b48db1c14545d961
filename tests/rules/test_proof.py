"""Which of the user's rules `check --prove` blames for an open route."""

import pytest

from agentkit.checks.proof_rules import carry_rules, rules_that_open
from agentkit.checks.routes import routes
from agentkit.project.plugins.catalog import Entry
from agentkit.spec.rules import Rules
from agentkit.spec.settings import Settings
from tests.support.shop import Shop

DESTRUCTIVE = ["A destructive call, unasked", "The same, in a subagent"]
FOR_ANY_PAGE = {"tool": "WebFetch", "after_untrusted": True}


@pytest.mark.parametrize(
    ("table", "named", "opened"),
    [
        ({"allow": ["stock", "scrap"]}, '"scrap"', DESTRUCTIVE),
        ({"allow": [{"tool": "scr*", "times": 1}]}, '{ tool = "scr*", times = 1 }', DESTRUCTIVE),
        ({"allow": ["*"]}, '"*"', [*DESTRUCTIVE, "An external call, unasked"]),
        (
            {"allow": ["WebFetch", FOR_ANY_PAGE]},
            '{ tool = "WebFetch", after_untrusted = true }',
            ["Data in a made-up address"],
        ),
        ({"allow": ["scrap"], "ask": ["scrap"]}, None, []),
    ],
)
def test_only_the_rule_that_opens_a_route_is_named(project, table, named, opened):
    carried = carry_rules(Rules.model_validate(table), [Entry(Shop, "a test")])
    blamed = {}
    for route in routes(Settings(project=project, after_untrusted="ask")):
        if rules := rules_that_open(route, carried):
            blamed[route.name] = rules
    assert blamed == {name: [named] for name in opened}
