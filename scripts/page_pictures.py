"""Screenshots of each screen of the web page, on a phone and a desktop, light and dark.

From the repository's root: `python -m scripts.page_pictures FOLDER`. The runs are a scripted
model's. docs/page.png is readme.png.
"""

import os
import sys
import tempfile
from pathlib import Path

from agentkit.client import Client
from agentkit.testing import ScriptedModel
from agentkit.testing.rehearsal import isolated_env, write_files
from tests.support import scene
from tests.support.browser import chromium
from tests.support.command import REPO, Command

SHOP = {
    "site/agentkit_shop-1.dist-info/METADATA": "Name: agentkit-shop\nVersion: 1\n",
    "site/agentkit_shop-1.dist-info/entry_points.txt": "[agentkit]\nshop = tests.support.shop\n",
}
SIZES = {"desktop": {"width": 900, "height": 700}, "phone": {"width": 375, "height": 700}}


def main(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, ScriptedModel() as model:
        home = Path(scratch)
        project = home / "leaf"
        write_files(home, SHOP)
        scene.write_project(project)
        path = os.pathsep.join([str(home / "site"), str(REPO)])
        env = {**isolated_env(home, model), "PYTHONPATH": path, "AGENTKIT_TRUST": "1"}
        agentkit = Command(project)
        link = agentkit.start("serve", "--port", "0", env=env).stdout.readline().split()[-1]
        try:
            runs = scene.play(project, Client(*link.split("#token=")), model)
            agentkit("jobs", "submit", "shop", "Count the cocoa.", env=env)
            schedule = ("nightly", "shop", "Restock whatever is low.", "--cron", "0 2 * * *")
            agentkit("jobs", "schedule", "add", *schedule, env=env)
            take_pictures(link, runs, folder)
        finally:
            agentkit.close()


def take_pictures(link: str, runs: scene.Scene, folder: Path) -> None:
    url = link.partition("#")[0]
    screens = {name: name for name in ("inbox", "runs", "jobs", "schedules", "overview", "chat")}
    screens |= {f"run-{name}": f"runs/{id}" for name, id in vars(runs).items()}
    with chromium() as browser:
        for size, viewport in SIZES.items():
            for scheme in ("light", "dark"):
                page = browser.new_page(viewport=viewport, color_scheme=scheme)
                page.on("pageerror", print)
                page.goto(url)
                page.get_by_label("Token").fill(link)
                page.screenshot(path=folder / f"sign-in-{size}-{scheme}.png")
                page.keyboard.press("Enter")
                for name, route in screens.items():
                    page.goto(f"{url}#/{route}")
                    page.wait_for_timeout(1500)
                    page.evaluate("() => scrollTo(0, 0)")
                    page.screenshot(path=folder / f"{name}-{size}-{scheme}.png", full_page=True)
                page.close()
        page = browser.new_page(viewport={"width": 900, "height": 1045})
        page.goto(link)
        page.get_by_role("link", name="Restock whatever is low.").click()
        page.wait_for_timeout(1500)
        page.evaluate("() => scrollTo(0, 0)")
        page.screenshot(path=folder / "readme.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
