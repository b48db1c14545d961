"""A short pass in Firefox."""

import shutil

from agentkit.testing import call
from tests.support.firefox import ENTER, firefox
from tests.support.programs import require
from tests.support.shop import ledger


def test_signing_in_chatting_and_approving(serve, model, project, tmp_path):
    program = shutil.which("firefox-esr") or shutil.which("firefox")
    require(program, "firefox")
    model.add(call("order"), "| Item |\n|---|\n| **Tea** |")
    served = serve("shop")
    with firefox(program, tmp_path / "profile") as tab:
        tab.visit(f"{served.url}/#/chat")
        tab.click("main input")
        tab.type(f"test-token{ENTER}")
        tab.click(".composer textarea")
        tab.type(f"Restock.{ENTER}")
        tab.click("button", "Yes")
        tab.find("td strong", "Tea")
        tab.click("nav a", "Overview")
        tab.find(".legend", "shop")
    assert ledger(project) == ["order tea"]
