"""Drives the console in the Chromium that is on PATH. Tests get a Console from the fixture
`console`, for the shared server, or from `open_console`."""

from __future__ import annotations

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, ConsoleMessage, Locator, Request, expect, sync_playwright

from harness import Server, scaled, unique

DESKTOP = (1280, 800)
PHONE = (375, 720)
DEADLINE_MS = scaled(20) * 1000

# Text that must stay text, and how the console shows it.
HOSTILE = "<img src=x onerror=alert(1)><b>bold</b>\x1b[31m\u202egnp.exe"
HOSTILE_SHOWN = r"<img src=x onerror=alert(1)><b>bold</b>\x1b[31m\u202egnp.exe"

REPORT_VIOLATIONS = """addEventListener("securitypolicyviolation", (event) =>
    console.error(`CSP violation: ${event.violatedDirective} ${event.blockedURI}`))"""


@contextmanager
def chromium() -> Iterator[Browser]:
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "the console's tests need chromium on PATH"
    expect.set_options(timeout=DEADLINE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=program, args=["--disable-gpu", "--disable-quic"]
        )
        yield browser
        browser.close()


def make_token(server: Server, role: str, namespace: str | None = None) -> str:
    path = f"/v1/namespaces/{namespace}/tokens" if namespace else "/v1/tokens"
    reply = server.api("POST", path, {"name": unique(role), "role": role})
    assert reply.status == 201, reply
    return str(reply.json()["token"])


class Console:
    """One page in a browser profile of its own. It starts signed in with the admin token, unless
    token is another, or "" for none. Options are those of Playwright's new_context."""

    def __init__(
        self, browser: Browser, server: Server, token: str | None = None, **options: Any
    ) -> None:
        self.server = server
        self.origin = f"http://{server.api_address.removeprefix('http://')}"
        self.faults: list[str] = []

        token = server.token if token is None else token
        defaults: dict[str, Any] = {
            "viewport": {"width": DESKTOP[0], "height": DESKTOP[1]},
            "locale": "en-GB",
            "timezone_id": "UTC",
            "reduced_motion": "reduce",
        }
        self.context = browser.new_context(**(defaults | options))
        self.context.set_default_timeout(DEADLINE_MS)
        self.context.add_init_script(REPORT_VIOLATIONS)
        self.context.on("request", self._check_request)
        self.context.on("console", self._check_message)
        self.context.on("weberror", lambda event: self.faults.append(event.error.stack or "error"))
        self.page = self.context.new_page()
        if token:
            self.page.goto(f"{self.origin}/healthz")
            self.page.evaluate("token => localStorage.setItem('kaon.token', token)", token)

    def _check_request(self, request: Request) -> None:
        if not request.url.removeprefix("blob:").startswith(f"{self.origin}/"):
            self.faults.append(f"a request to another host: {request.url}")

    def _check_message(self, message: ConsoleMessage) -> None:
        """The browser logs each refusal by the API too, which is no fault of the page."""
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self.faults.append(message.text)

    def visit(self, path: str = "/") -> None:
        """Goes to a path of the hash, such as /functions/default/hello/logs."""
        self.page.goto(f"{self.origin}/#{path}")

    def button(self, name: str) -> Locator:
        return self.page.get_by_role("button", name=name, exact=True)

    def link(self, name: str) -> Locator:
        return self.page.get_by_role("link", name=name, exact=True)

    def row(self, text: str) -> Locator:
        return self.page.get_by_role("row").filter(has_text=text)

    def confirm(self, action: str) -> None:
        """Waits for a dialog, and presses that button in it."""
        self.page.get_by_role("dialog").last.get_by_role("button", name=action, exact=True).click()

    def resize(self, size: tuple[int, int]) -> None:
        self.page.set_viewport_size({"width": size[0], "height": size[1]})

    def check_fits_a_phone(self) -> None:
        """Fails if the page would have to be scrolled sideways."""
        self.resize(PHONE)
        expect(self.page.get_by_role("main")).to_have_js_property("scrollWidth", PHONE[0])
        self.resize(DESKTOP)

    def photograph(self, stem: str | Path) -> None:
        """Writes STEM-light.png, STEM-dark.png and STEM-phone.png, for a person to look at."""
        self.page.screenshot(path=f"{stem}-light.png")
        self.page.emulate_media(color_scheme="dark")
        expect(self.page.locator("html")).to_have_attribute("data-theme", "dark")
        self.page.screenshot(path=f"{stem}-dark.png")
        self.page.emulate_media(color_scheme="light")
        self.resize(PHONE)
        expect(self.page.locator("html")).to_have_attribute("data-theme", "light")
        self.page.screenshot(path=f"{stem}-phone.png")
        self.resize(DESKTOP)

    def close(self) -> None:
        """Fails if the page has thrown, broken the CSP or asked another host for anything."""
        self.context.close()
        assert not self.faults, "\n".join(self.faults)
