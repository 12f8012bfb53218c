"""Drives the system's Firefox over WebDriver BiDi. Playwright needs commands that the ESR release lacks."""

import itertools
import json
import shutil
import subprocess
import time
from contextlib import contextmanager

import pytest
from websockets.sync.client import connect

TIMEOUT_SECONDS = 90


class BidiError(Exception):
    pass


def wait_until(function):
    """Return the first true value of `function`. It may fail while a page or the browser is loading."""
    deadline, last_error = time.monotonic() + TIMEOUT_SECONDS, None
    while time.monotonic() < deadline:
        try:
            if value := function():
                return value
        except (BidiError, FileNotFoundError, json.JSONDecodeError) as error:
            last_error = error
        time.sleep(0.1)
    raise TimeoutError(last_error)


class Firefox:
    """One tab. `frame_index` selects one of the page's frames instead of the page."""

    def __init__(self, connection):
        self._connection, self._command_ids = connection, itertools.count()
        self._send("session.new", capabilities={})
        self._tab_id = self._send("browsingContext.create", type="tab")["context"]

    def navigate(self, url):
        self._send("browsingContext.navigate", context=self._tab_id, url=url, wait="none")

    def evaluate(self, expression, frame_index=None):
        [tab] = self._send("browsingContext.getTree", root=self._tab_id)["contexts"]
        if frame_index is not None and frame_index >= len(tab["children"]):
            raise BidiError(f"There is no frame {frame_index}.")
        context = tab if frame_index is None else tab["children"][frame_index]
        target = {"context": context["context"]}
        result = self._send("script.evaluate", expression=expression, target=target, awaitPromise=True)
        if result["type"] != "success":
            raise BidiError(result["exceptionDetails"]["text"])
        return result["result"].get("value")

    def wait_for_text(self, text, frame_index=None):
        expression = "document.readyState === 'complete' ? document.body.innerText : ''"
        wait_until(lambda: text in self.evaluate(expression, frame_index))

    def _send(self, method, **parameters):
        command_id = next(self._command_ids)
        self._connection.send(json.dumps({"id": command_id, "method": method, "params": parameters}))
        while (message := json.loads(self._connection.recv(TIMEOUT_SECONDS))).get("id") != command_id:
            pass
        if message["type"] == "error":
            raise BidiError(message["message"])
        return message["result"]


@contextmanager
def start_firefox(profile_directory):
    if not (executable := shutil.which("firefox-esr") or shutil.which("firefox")):
        pytest.skip("needs firefox-esr on PATH")
    command = [executable, "--headless", "--no-remote", "--profile", profile_directory]
    command += ["--remote-debugging-port", "0", "about:blank"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            server = wait_until(
                lambda: json.loads((profile_directory / "WebDriverBiDiServer.json").read_text())
            )
            url = f"ws://{server['ws_host']}:{server['ws_port']}/session"
            with connect(url, proxy=None, open_timeout=TIMEOUT_SECONDS, ping_interval=None) as connection:
                yield Firefox(connection)
        finally:
            process.terminate()
