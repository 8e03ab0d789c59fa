"""The console's frame, overview, secrets and runtimes, in Chromium."""

import json
import re

import pytest
from playwright.sync_api import expect

from console_support import HOSTILE, HOSTILE_SHOWN, make_token
from harness import wait_until

ANSWER = """
from pathlib import Path

def handler(event, context):
    if event.body == b"fail":
        raise ValueError("as asked")
    return {path.name: path.read_text() for path in Path("/secrets").glob("*/*/[a-z]*")}
"""
LIST = re.compile(r"/v1/objects\?(?!.*watch=)")
WATCH = re.compile(r"/v1/objects\?.*watch=")


@pytest.fixture
def server(module_server):
    """Its own, since these pages show everything. Each test keeps to a namespace."""
    yield module_server
    module_server.check()


def put(server, path, spec, **metadata):
    reply = server.api("PUT", f"/v1/namespaces/{path}", {"metadata": metadata, "spec": spec})
    assert reply.status in (200, 201), reply
    return reply.json()


def put_function(server, namespace, name, code=ANSWER, labels=None, **spec):
    spec = {"runtime": "python", "source": {"inline": code}, **spec}
    return put(server, f"{namespace}/functions/{name}", spec, labels=labels)


def call(server, namespace, name, body=None):
    return server.api("POST", f"/v1/namespaces/{namespace}/functions/{name}/invoke", body)


def names(console):
    """The links in the overview's first column."""
    return console.page.locator("td:first-child").get_by_role("link")


def heading(console, name):
    return console.page.get_by_role("heading", name=name, exact=True).first


def test_signing_in_and_out(server, open_console):
    console = open_console(server, token="")
    page = console.page
    link = f"{console.origin}/#ticket={server.api('POST', '/v1/tickets').json()['ticket']}"
    page.goto(f"{link}&next=%2Fruntimes")
    expect(heading(console, "Runtimes")).to_be_visible()
    assert page.url == f"{console.origin}/#/runtimes"

    session = page.evaluate("localStorage.getItem('kaon.token')")
    console.button("Sign out").click()
    expect(heading(console, "Sign in to Kaon")).to_be_visible()
    as_session = {"Authorization": f"Bearer {session}"}
    assert server.api("GET", "/v1/identity", headers=as_session).status == 401
    page.goto(link)
    expect(page.get_by_text("That link has expired or has been used")).to_be_visible()

    def paste(token):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")

    paste("kaon_wrong\u2603")
    expect(page.get_by_role("alert")).to_contain_text("does not know that token")
    paste(make_token(server, "invoke"))
    expect(page.get_by_role("alert")).to_contain_text("role")

    # A viewer of one namespace sees only that, and is told why it can change nothing.
    put(server, "mine/configs/visible", {"data": {"colour": "green"}})
    put(server, "theirs/configs/private", {"data": {"colour": "red"}})
    viewer = make_token(server, "view", "mine")
    paste(f" {viewer} ")
    console.link("Secrets").click()
    expect(console.row("visible")).to_be_visible()
    expect(console.row("private")).to_have_count(0)
    expect(page.get_by_label("Show namespace")).to_be_disabled()
    assert viewer not in page.evaluate("JSON.stringify(localStorage)")
    delete = console.button("Delete config visible")
    expect(delete).to_be_disabled()
    expect(delete).to_have_accessible_description(re.compile("This needs the role deploy"))
    console.button("Edit config visible").click()
    expect(page.get_by_label("Value of colour")).to_have_value("green")
    expect(console.button("Save")).to_be_disabled()
    page.keyboard.press("Escape")
    console.link("Runtimes").click()
    expect(console.row("python")).to_be_visible()

    (token,) = server.read("/v1/namespaces/mine/tokens")["items"]
    server.cli("token", "revoke", token["name"], "-n", "mine")
    expect(page.get_by_text("Your session has ended")).to_be_visible()


def test_the_overview_is_live(server, console):
    page = console.page
    console.visit("/?namespace=shop")
    expect(heading(console, "No functions in shop")).to_be_visible()
    expect(page.get_by_text("kaon deploy hello.py --route /hello -n shop")).to_be_visible()

    put_function(server, "shop", "bill", labels={"team": "money"})
    put_function(
        server, "shop", "cart", labels={"note": HOSTILE.replace("\x1b", "")}
    )  # refused there
    put_function(server, "shop", "tax", "import nowhere")
    route = {"type": "http", "config": {"path": "/bill"}, "functions": ["bill"]}
    put(server, "shop/triggers/bill", route)
    expect(console.row("tax")).to_contain_text("Load failed")
    expect(console.row("bill")).to_contain_text("Ready")
    expect(console.row("cart")).to_contain_text("Ready")
    expect(console.row("cart")).to_contain_text(HOSTILE_SHOWN.replace(r"\x1b", ""))
    expect(names(console)).to_have_text(["tax", "bill", "cart"])

    assert server.api("POST", "/v1/sync").status == 204
    statuses = [call(server, "shop", "cart", body).status for body in ("", "", "", "fail")]
    assert statuses == [200, 200, 200, 500]
    figures = console.row("cart").get_by_role("cell")
    expect(figures.nth(2)).to_have_text("4 calls and 1 error in the last hour")
    expect(figures.nth(4)).to_have_text("25%")
    expect(figures.nth(5)).to_have_text(re.compile(r"[\d.]+ m?s"))
    console.check_fits_a_phone()

    # Sorting and searching are in the address, and work from the keyboard.
    console.button("Errors").press("Enter")
    expect(names(console)).to_have_text(["cart", "bill", "tax"])
    page.keyboard.type("/team=money")
    expect(names(console)).to_have_text(["bill"])
    page.reload()
    expect(names(console)).to_have_text(["bill"])
    page.get_by_role("button", name="Need attention").click()
    expect(heading(console, "No function matches")).to_be_visible()
    console.button("Show all").click()
    expect(names(console)).to_have_text(["cart", "bill", "tax"])

    page.keyboard.press("Control+k")
    page.get_by_role("dialog").get_by_role("combobox").fill("bil")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_count(2)
    page.keyboard.press("Enter")
    expect(heading(console, "bill")).to_be_visible()
    expect(page).to_have_title("bill · Kaon")
    address = page.get_by_role("link", name=f"{server.listen}/bill").first
    expect(address).to_have_attribute("href", f"http://{server.listen}/bill")
    console.button("Delete function").click()
    console.confirm("Delete")
    expect(names(console)).to_have_text([re.compile("cart|tax")] * 2)
    page.go_back()
    expect(heading(console, "No such function")).to_be_visible()

    console.link("Runtimes").click()
    expect(console.row("python")).to_contain_text(re.compile(r"\d+ of \d+ ready"))
    expect(page.get_by_role("progressbar", name="Memory")).to_be_visible()
    console.check_fits_a_phone()
    console.link("2 functions").click()
    expect(names(console)).to_have_count(2)

    # A link cannot slip its own words into a command that the user will copy.
    console.visit("/secrets?namespace=x;reboot")
    expect(page.get_by_label("Show namespace")).to_have_value("")

    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    console.button("Light theme").click()
    page.reload()
    expect(page.locator("html")).to_have_attribute("data-theme", "light")


def test_the_console_catches_up_after_a_break(server, console):
    page = console.page
    put(server, "breaks/configs/first", {})
    console.visit("/secrets?namespace=breaks")
    expect(console.row("first")).to_be_visible()

    def set_hidden(hidden):
        page.evaluate(
            """hidden => {
                Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
                document.dispatchEvent(new Event("visibilitychange"));
            }""",
            hidden,
        )

    # While the server cannot be reached the page says so, and then goes on where it was.
    page.route(WATCH, lambda route: route.abort())
    server.kill_role("controller")
    expect(page.get_by_role("alert")).to_contain_text("Reconnecting")
    put(server, "breaks/configs/second", {})
    lists = []
    page.on("request", lambda request: LIST.search(request.url) and lists.append(request))
    page.unroute(WATCH)
    expect(console.row("second")).to_be_visible()
    expect(page.get_by_role("alert")).to_have_count(0)
    assert not lists

    # A hidden tab gives up its connection. If it then is too far behind, it lists again.
    with page.expect_event("requestfailed", lambda request: bool(WATCH.search(request.url))):
        set_hidden(True)
    assert server.api("DELETE", "/v1/namespaces/breaks/configs/first").status == 200
    page.route(WATCH, lambda route: route.fulfill(status=410, json={"detail": "old"}), times=1)
    set_hidden(False)
    expect(console.row("first")).to_have_count(0)
    expect(console.row("second")).to_be_visible()
    assert lists


def test_pages_say_that_they_are_loading_have_failed_or_are_empty(server, console):
    page = console.page
    put_function(server, "states", "idle")
    tabs = "/functions/states/idle"
    pages = [
        ("/secrets?namespace=states", LIST, heading(console, "No secrets yet")),
        (f"{tabs}/revisions", re.compile(r"/revisions\?"), heading(console, "Revision 1")),
        (f"{tabs}/logs?q=absent", re.compile(r"/logs\?"), heading(console, "No line matches")),
        (f"{tabs}/code", re.compile("/bundles/"), page.get_by_role("textbox", name="Code")),
    ]

    def refuse(route):
        route.fulfill(status=503, json={"detail": HOSTILE})

    for path, request, content in pages:
        held = []
        page.route(request, lambda route, _, held=held: held.append(route))
        console.visit(path)
        loading = page.get_by_role("status").filter(has_text="Loading…")
        wait_until(lambda held=held, loading=loading: loading.is_visible() and held)

        page.route(request, refuse)
        for route in held:
            refuse(route)
        expect(page.get_by_role("alert")).to_contain_text(f"could not be loaded{HOSTILE_SHOWN}")

        # Only the code waits to be asked for again.
        page.unroute_all(behavior="ignoreErrors")
        if path.endswith("/code"):
            console.button("Try again").click()
        expect(content).to_be_visible()
        expect(page.get_by_role("alert")).to_have_count(0)

    page.route(re.compile("/v1/(usage|node)$"), refuse)
    console.visit("/?namespace=states")
    expect(page.get_by_role("main")).to_contain_text(f"are not current{HOSTILE_SHOWN}")
    expect(console.row("idle")).to_be_visible()
    console.link("Runtimes").click()
    expect(page.get_by_text("Pools and memory are not current")).to_be_visible()
    expect(console.row("python")).to_be_visible()
    page.unroute_all(behavior="ignoreErrors")


def test_the_keyboard_alone_finds_calls_and_edits_a_function(server, console):
    page = console.page
    put_function(server, "keys", "typed", "def handler():\n    return 'by hand'\n")
    console.visit("/?namespace=keys")
    expect(console.row("typed")).to_contain_text("Ready")
    assert server.api("POST", "/v1/sync").status == 204
    editor = page.get_by_role("textbox", name="Code")

    def has_focus(target):
        return target.evaluate("element => element.matches(':focus-visible')")

    def tab_to(target, key="Tab"):
        expect(target).to_be_visible()
        for _ in range(40):
            page.keyboard.press(key)
            if has_focus(target):
                return
        raise AssertionError(f"{key} never reaches {target}")

    def choose(target, key="Tab"):
        tab_to(target, key)
        page.keyboard.press("Enter")

    def leave_editor():
        """Escape frees Tab for only two seconds, so a stall needs another try."""
        page.keyboard.press("Escape")
        page.keyboard.press("Shift+Tab")
        return not has_focus(editor)

    choose(console.link("typed"))
    choose(console.link("Call"))
    choose(console.button("Send"))
    expect(page.get_by_role("group", name="Reply body")).to_have_text("by hand")

    choose(console.link("Code"), "Shift+Tab")
    tab_to(editor)
    page.keyboard.insert_text("# edited\n")
    page.keyboard.press("Control+s")
    expect(page.get_by_role("status", name="Deploy")).to_have_text("Revision 2 is live")

    # The editor does not trap it, and a dialog gives it back.
    wait_until(leave_editor)
    choose(console.button("Delete function"), "Shift+Tab")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    expect(console.button("Delete function")).to_be_focused()


def test_the_overview_works_without_metrics(start_server, open_console):
    server = start_server({"metrics": False})
    put_function(server, "default", "quiet", scale={"min": 1})
    console = open_console(server)
    console.visit("/?show=running")
    expect(console.page.get_by_text("Calls and latency are not measured")).to_be_visible()
    expect(console.row("quiet")).to_contain_text("Ready")


def test_secrets_are_written_and_never_read(server, console):
    page = console.page
    put_function(server, "vault", "reader", secrets=["db"])
    console.visit("/?namespace=vault")
    expect(console.row("reader")).to_contain_text("Load failed")
    console.visit("/secrets?namespace=vault")
    expect(console.row("reader")).to_contain_text("Missing")

    console.button("Create secret db").click()
    page.get_by_label("Key 1", exact=True).fill(HOSTILE)
    page.get_by_label("Value of key 1").fill("shop")
    console.confirm("Save")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("<img src=x")
    page.get_by_label("Key 1", exact=True).fill("user")
    for position, key, value in ((2, "password", "two\nlines"), (3, "old", "unwanted")):
        console.button("Add a key").click()
        expect(page.get_by_label(f"Key {position}", exact=True)).to_be_focused()
        page.keyboard.insert_text(key)
        page.get_by_label(f"Value of key {position}").fill(value)
    console.confirm("Save")
    console.confirm("Deploy again")
    expect(console.row("reader")).to_contain_text("oldpassworduser")
    console.check_fits_a_phone()

    def function_sees(values):
        def look():
            reply = call(server, "vault", "reader")
            return reply.status == 200 and reply.json() == values

        wait_until(look, 30, f"the function to see {values}", pause=0.1)

    function_sees({"user": "shop", "password": "two\nlines", "old": "unwanted"})

    console.button("Edit secret db").click()
    expect(page.get_by_label("Value of password")).to_have_value("")
    page.get_by_label("Value of user").fill("till")
    console.button("Remove old").click()
    console.confirm("Save")
    expect(console.button("Edit secret db")).to_be_focused()
    function_sees({"user": "till", "password": "two\nlines"})
    assert "lines" not in page.content()

    console.button("Edit secret db").click()
    console.button("Remove user").click()
    console.button("Remove password").click()
    console.confirm("Save")
    function_sees({})

    console.button("New secret").click()
    page.get_by_label("Name", exact=True).fill("db")
    page.keyboard.press("Enter")
    expect(page.get_by_label("Name", exact=True)).to_have_attribute("aria-invalid", "true")
    page.keyboard.press("Escape")
    console.confirm("Discard")

    console.button("Delete secret db").click()
    expect(page.get_by_role("dialog")).to_contain_text("still named by 1 function")
    console.confirm("Delete")
    expect(console.row("reader")).to_contain_text("Missing")

    # What was not touched stays byte for byte, although a form cannot hold it.
    spec = {"data": {"dos": "a\r\nb", "size": "1"}, "binaryData": {"blob": "/w=="}}
    put(server, "vault/configs/app", spec)
    console.button("Edit config app").click()
    page.get_by_label("Value of size").fill("2")
    console.confirm("Save")
    expect(page.get_by_role("dialog")).to_have_count(0)
    spec["data"]["size"] = "2"
    assert server.read("/v1/namespaces/vault/configs/app")["spec"] == spec


def test_five_thousand_functions_cost_only_the_rows_in_sight(server, console):
    """They are copies of a real one, added to the server's answers: loading each takes minutes."""
    page = console.page
    put_function(server, "many", "model")
    path = "/v1/namespaces/many/functions/model"
    model = wait_until(lambda: (f := server.read(path))["status"].get("readyRevision") and f)

    def copy(number, **changes):
        metadata = {"name": f"copy-{number:04}", "uid": str(number), **changes}
        return {**model, "metadata": model["metadata"] | metadata}

    def answer_list(route):
        listed = route.fetch().json()
        listed["items"] += [copy(number) for number in range(5000)]
        route.fulfill(json=listed)

    changes = []
    page.route(LIST, answer_list)
    page.route(WATCH, lambda route: route.fulfill(body=changes.pop() if changes else ""))
    console.visit("/?namespace=many")
    table = page.get_by_role("table", name="Functions")
    expect(table).to_have_attribute("aria-rowcount", "5002")
    assert names(console).count() < 50

    table.evaluate("table => table.parentElement.scrollTo(0, 1e9)")
    expect(console.link("model")).to_be_in_viewport()
    assert names(console).count() < 50

    # Every one of them changes, and the page is touched only for those in sight.
    table.evaluate("""table => {
        window.mutations = 0;
        new MutationObserver((records) => (window.mutations += records.length))
            .observe(table, {subtree: true, childList: true, characterData: true});
    }""")
    lines = ({"type": "MODIFIED", "object": copy(n, generation=9)} for n in range(5000))
    changes.append("".join(json.dumps(line) + "\n" for line in lines))
    expect(console.row("copy-4999")).to_contain_text("Deploying")
    assert 0 < page.evaluate("mutations") < 200

    page.get_by_label("Search functions").fill("copy-123")
    expect(names(console)).to_have_text([f"copy-123{digit}" for digit in range(10)])
    page.unroute_all(behavior="ignoreErrors")
