import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
PHONE = {"width": 360, "height": 640}


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        yield browser
        browser.close()


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def card(page, text):
    return page.get_by_role("article").filter(has_text=text)


def send(page, text):
    page.get_by_label("Message").fill(text)
    page.keyboard.press("Enter")
