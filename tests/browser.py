"""Playwright fixtures over the system's Chromium: `from tests.browser import browser, page`."""

import shutil

import pytest

CHROMIUM_EXECUTABLES = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="module")  # Playwright's event loop would conflict with later modules' loops.
def browser():
    executable = next(filter(None, map(shutil.which, CHROMIUM_EXECUTABLES)), None)
    if executable is None:
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=executable)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A fresh page. A script error or a violation of the content security policy fails the test."""
    errors = []

    def record_policy_violation(message):
        if message.type == "error" and "Content Security Policy" in message.text:
            errors.append(message.text)

    with browser.new_context() as context:
        context.on("weberror", lambda error: errors.append(str(error.error)))
        context.on("console", record_policy_violation)
        yield context.new_page()
    assert not errors
