"""The console tells why a release failed, long after, and steers the next one."""

import re

from playwright.sync_api import expect

from api_support import HELLO, function, settled, write
from console_support import HOSTILE, HOSTILE_SHOWN, PHONE, make_token
from harness import unique, wait_until

BROKEN = f"raise RuntimeError({HOSTILE!r})\n"


def release(server, path, body):
    write(server, "PUT", path, body)
    settled(server, path)


def item(console, number):
    listing = console.page.get_by_role("list", name="Revisions")
    return listing.get_by_role("listitem").filter(has_text=re.compile(f"^Revision {number} "))


def region(console, name):
    return console.page.get_by_role("region", name=name, exact=True)


def test_a_failure_is_explained_after_later_deploys_and_rolled_back(server, open_console):
    name = unique()
    path = f"/v1/namespaces/default/functions/{name}"
    release(server, path, function())
    release(server, path, function(BROKEN, env={"NOTE": HOSTILE}))

    console = open_console(server, token="")
    console.page.goto(server.cli("console", name, "--no-open").stdout.strip())
    banner = console.page.get_by_role("alert").filter(has_text="Revision 2: load failed")
    expect(banner).to_contain_text("Revision 1 is serving")
    assert "ticket" not in console.page.url
    banner.get_by_role("link", name="Details").click()

    release(server, path, function(memory="128Mi"))
    expect(item(console, 3)).to_contain_text("Serving")
    expect(item(console, 2)).to_contain_text("Load failed")
    expect(item(console, 2).get_by_role("button")).to_have_count(0)
    why = region(console, "Revision 2").get_by_role("group", name="Why")
    expect(why).to_contain_text("line 1")
    expect(why).to_contain_text(HOSTILE_SHOWN)
    expect(console.row("env.NOTE")).to_contain_text(HOSTILE_SHOWN)
    console.check_fits_a_phone()

    console.button("Roll back to revision 1").click()
    console.confirm("Roll back")
    expect(item(console, 4)).to_contain_text("Rollback to revision 1")
    expect(item(console, 4)).to_contain_text("Serving")
    expect(item(console, 3)).to_contain_text("Served earlier")
    assert server.read(path)["spec"].get("memory") != "128Mi"

    # On a phone the details are below the list.
    console.resize(PHONE)
    item(console, 1).get_by_role("link").click()
    settings = region(console, "Revision 1").get_by_role("heading", name="Settings")
    expect(settings).to_be_in_viewport()

    console.link("Logs").click()
    expect(console.page.get_by_label("Search the log")).to_be_visible()
    expect(console.page.get_by_role("link", name="Details")).to_have_count(0)

    viewer = open_console(server, token=make_token(server, "view", "default"))
    viewer.visit(f"/functions/default/{name}/revisions?revision=99")
    expect(viewer.button("Roll back to revision 1")).to_be_disabled()
    expect(viewer.page.get_by_role("heading", name="No such revision")).to_be_visible()


def test_last_nights_failures_are_found_from_the_first_page(start_server, open_console):
    server = start_server()
    space = "/v1/namespaces/default/functions"
    release(server, f"{space}/build", function("#error <b>no</b> such header\n", runtime="c"))
    release(server, f"{space}/load", function(BROKEN))
    failing = "def handler():\n    raise OSError('no database')\n"
    for code in (HELLO, failing):
        release(server, f"{space}/canary", function(code, canary={"steps": [50], "interval": "1h"}))

    def is_rolled_back():
        server.api("POST", f"{space}/canary/invoke")
        return server.read(f"{space}/canary")["status"]["canary"]["phase"] == "RolledBack"

    wait_until(is_rolled_back, 30)
    server.stop()
    console = open_console(server.start())

    def ask_why(state):
        console.visit("/?show=attention")
        console.row(state).get_by_text(state).click()
        return console.page.get_by_role("group", name="Why")

    expect(ask_why("Build failed")).to_contain_text("the compile step failed")
    log = console.page.get_by_role("group", name="Build log")
    expect(log).to_contain_text("#error <b>no</b> such header")
    expect(ask_why("Load failed")).to_contain_text(HOSTILE_SHOWN)
    expect(ask_why("Rolled back")).to_contain_text("calls failed (100%)")
    console.link("Its logs").click()
    expect(console.page.get_by_role("listbox")).to_contain_text("OSError: no database")


def test_a_failure_is_summed_up_by_its_error_and_not_its_place(server, console):
    failures = [
        ("python", "def handler(:\n", "SyntaxError: invalid syntax"),
        ("python", "raise ValueError('first\\nsecond')\n", "ValueError: first"),
        ("node", "return 1 +;\n", "SyntaxError: Unexpected token"),
        ("node", "throw new RangeError('early');\n", "RangeError: early"),
    ]
    for runtime, code, summary in failures:
        name = unique()
        release(server, f"functions/{name}", function(code, runtime=runtime))
        console.visit(f"/functions/default/{name}/call")
        expect(console.page.get_by_role("alert")).to_contain_text(f"is serving.{summary}")


def test_a_canary_is_followed_aborted_retried_and_promoted(server, console):
    name = unique()
    path = f"/v1/namespaces/default/functions/{name}"
    rules = {"steps": [50, 75], "interval": "1h"}
    release(server, path, function(canary=rules))
    release(server, path, function(HELLO + "# changed\n", canary=rules))
    console.visit(f"/functions/default/{name}/revisions")

    card = region(console, "Canary: revision 2")
    expect(card.locator("[aria-current=step]")).to_have_text("50%")
    expect(card.get_by_role("row", name="Old revision (1)")).to_be_visible()
    console.check_fits_a_phone()
    console.visit(f"/?q={name}")
    console.row("Canary 50%").get_by_text("Rest on revision 1").click()
    card.get_by_role("button", name="Abort").click()
    console.confirm("Abort")
    console.button("Retry").click()

    expect(item(console, 3)).to_contain_text("Canary 50%")
    expect(item(console, 2)).to_contain_text("Rolled back")
    expect(item(console, 2)).to_contain_text("an operator aborted it", ignore_case=True)

    # A yes to one revision does not promote the next.
    console.button("Promote").click()
    release(server, path, function(HELLO + "# unseen\n", canary=rules))
    console.confirm("Promote")
    expect(console.page.get_by_text("Revision 4 was deployed meanwhile")).to_be_visible()
    expect(item(console, 4)).to_contain_text("Canary 50%")
    console.button("Promote").click()
    console.confirm("Promote")
    expect(item(console, 4)).to_contain_text("Serving")


def test_a_build_is_followed_as_it_runs_and_stopped(server, console):
    space = unique("ns")
    script = r"printf '\033[32mfetching\033[0m <b>bold</b>\n'; sleep 600"
    build = {"compile": {"command": ["sh", "-c", script]}}
    runtime = f"/v1/namespaces/{space}/runtimes/slow"
    write(server, "PUT", runtime, {"spec": {"run": {"command": ["true"]}, "build": build}})
    path = f"/v1/namespaces/{space}/functions/slow"
    write(server, "PUT", path, function(runtime="slow"))
    try:
        console.visit(f"/functions/{space}/slow/revisions")
        log = console.page.get_by_role("group", name="Build log")
        expect(log).to_contain_text("fetching <b>bold</b>")
        console.button("Stop the build").click()
        console.confirm("Stop the build")
        expect(item(console, 1)).to_contain_text("Cancelled")
        console.page.reload()
        expect(log).to_contain_text("fetching <b>bold</b>")
    finally:
        write(server, "DELETE", path)
        write(server, "DELETE", runtime)
