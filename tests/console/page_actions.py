"""The steps that several of the browser tests share."""

import json
import os
from pathlib import Path

from click.testing import CliRunner
from playwright.sync_api import expect

from streamer.cli import main

DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 375, "height": 720}
_FIND_OVERFLOW = """() => [...document.querySelectorAll("html, main, nav, .panel")]
    .filter((node) => node.scrollWidth > node.clientWidth + 1).map((node) => node.id || node.className)"""


def click_button(parent, name):
    parent.get_by_role("button", name=name, exact=True).first.click()


def sign_in(page, token):
    page.fill("#token", token)
    page.press("#token", "Enter")


def submit_text(page, text, task=None):
    if task:
        page.select_option("[name=task]", task)
    page.fill("[name=text]", text)
    page.click("form .primary")
    expect(page.locator(".marked")).to_have_text(text)


def get_field_message(page, path):
    return page.locator(f'.field:has([name="{path}"]) > p')


def download_training_rows(page, button, task):
    """Asserts that `railstream train` accepts the file."""
    with page.expect_download() as download:
        button.click()
    path = download.value.path()
    assert CliRunner().invoke(main, ["train", task, str(path), "--check"]).exit_code == 0
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def check_layout(page, name):
    """Nothing overflows at either width. Saves screenshots in $CONSOLE_SCREENSHOTS, if it is set."""
    initial_viewport = page.viewport_size
    for viewport in (DESKTOP, PHONE):
        page.set_viewport_size(viewport)
        assert page.evaluate(_FIND_OVERFLOW) == []
        if directory := os.environ.get("CONSOLE_SCREENSHOTS"):
            page.screenshot(path=Path(directory) / f"{name}-{viewport['width']}.png")
    page.set_viewport_size(initial_viewport)
