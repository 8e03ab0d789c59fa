"""The console's tabs Logs, Call and Code, and its page for a new function."""

import io
import re
import tarfile

from playwright.sync_api import expect

from console_support import HOSTILE, HOSTILE_SHOWN, make_token
from harness import unique, wait_until

PRINTER = """
import sys

def handler(event, context):
    if event.body:
        print(event.body.decode(), file=getattr(sys, event.query.get("stream", "stdout")))
    for number in range(int(event.query.get("from", 0)), int(event.query.get("to", 0))):
        print(number)
"""

ECHO = """
import time

def trickle():
    yield "first piece"
    for _ in range(600):
        time.sleep(0.1)
        yield "."

def handler(event, context):
    print("asked for", event.path)
    if event.path == "/fail":
        raise ValueError(event.body.decode())
    if event.path == "/away":
        return context.response(None, 302, {"Location": "//example.com/", "Set-Cookie": "a=1"})
    if event.path == "/page":
        return context.response(event.body, 401, {"Content-Type": "text/html"})
    if event.path == "/bytes":
        return bytes(range(256)) * int(event.query["times"])
    if event.path == "/stream":
        return trickle()
    return {"big": 2**63 + 1, "method": event.method, "query": dict(event.query),
            "tag": event.headers.get("x-tag"), "data": event.data if event.body else None}
"""

SET_HIDDEN = """hidden => {
    Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
    document.dispatchEvent(new Event("visibilitychange"));
}"""


def log_list(console):
    return console.page.get_by_role("listbox", name="Log lines")


def log_rows(console):
    return log_list(console).get_by_role("option")


def print_numbers(server, name, first, end):
    """In portions, since a sandbox drops the lines that come faster than they can be stored."""
    for start in range(first, end, 1500):
        stop = min(start + 1500, end)
        assert server.get(f"/{name}?from={start}&to={stop}").status == 204
        wait_until(
            lambda last=str(stop - 1): last in [r["text"] for r in server.logs(name, "tail=3")]
        )


def download(console, button):
    with console.page.expect_download() as saving:
        console.button(button).click()
    return saving.value.path().read_bytes()


def saved_numbers(console):
    lines = download(console, "Download these lines").decode().splitlines()
    return [int(line.split()[-1]) for line in lines if " kaon: " not in line]


def code(console):
    return console.page.get_by_role("textbox", name="Code")


def deploy_status(console):
    return console.page.get_by_role("status", name="Deploy")


def add_at_end(console, text):
    code(console).click()
    console.page.keyboard.press("Control+End")
    console.page.keyboard.insert_text(text)


def files_of(server, name):
    digest = server.read(f"functions/{name}")["spec"]["source"]["digest"]
    with tarfile.open(fileobj=io.BytesIO(server.api("GET", f"bundles/{digest}").body)) as tar:
        return {
            each.name: (each.mode, tar.extractfile(each).read()) for each in tar if each.isfile()
        }


def test_logs_arrive_are_searched_and_stay_text(server, console):
    page, rows = console.page, log_rows(console)
    name = server.deploy(PRINTER)
    console.visit(f"/functions/default/{name}/logs?stream=stdout")
    expect(page.get_by_role("heading", name="No line matches")).to_be_visible()

    server.post(f"/{name}", HOSTILE.encode())
    expect(rows).to_contain_text([HOSTILE_SHOWN])
    expect(page.locator("main img, main b")).to_have_count(0)
    assert HOSTILE_SHOWN in download(console, "Download these lines").decode()

    long_line = "x" * 3000 + " the (Needle) " + "y" * 3000
    request = server.post(f"/{name}?stream=stderr", long_line.encode()).headers["Kaon-Request-Id"]
    page.get_by_label("Stream").select_option("stderr")
    expect(rows).to_contain_text(["xxx"])
    page.get_by_label("Stream").select_option("")
    page.get_by_label("Search the log").fill("(needle")
    expect(rows.locator("mark")).to_have_text(["(Needle"])
    expect(rows.locator("mark")).to_be_in_viewport()
    expect(page).to_have_url(re.compile(r"logs\?q=%28needle$"))

    log_list(console).press("ArrowUp")
    expect(page.get_by_role("region", name="Selected line")).to_contain_text(long_line)
    console.check_fits_a_phone()
    console.button("Only this request").click()
    expect(page).to_have_url(re.compile(f"request={request}$"))
    page.reload()
    expect(rows).to_contain_text(["xxx"])
    expect(rows).to_have_count(1)

    server.cli("deploy", "--name", name, "--env", "ROUND=2")
    server.get(f"/{name}?from=x")
    console.visit(f"/functions/default/{name}/logs?revision=2&stream=stderr")
    expect(rows).to_contain_text(["Traceback", "main.py", "ValueError"])
    expect(rows.filter(has_text="xxx")).to_have_count(0)


def test_a_long_log_is_windowed_and_has_no_gap_or_repeat(start_server, open_console):
    server = start_server({"maxFunctionLog": "64Mi"})
    name = server.deploy(PRINTER)
    print_numbers(server, name, 0, 5000)
    console = open_console(server)
    page, rows = console.page, log_rows(console)

    def expect_in_sight(number):
        expect(rows.get_by_text(str(number), exact=True)).to_be_in_viewport()
        assert rows.count() < 100

    console.visit(f"/functions/default/{name}/logs")
    expect(page.get_by_text("the last 2,000 lines")).to_be_visible()
    expect_in_sight(4999)

    # Scrolling up pauses, and what is being read stays put while lines come at both ends.
    log_list(console).evaluate("list => { list.scrollTop = 0 }")
    expect(console.button("Follow")).to_be_visible()
    expect_in_sight(3010)
    console.button("Load earlier").click()
    print_numbers(server, name, 5000, 10_000)
    expect(page.get_by_text(re.compile(r"^10,0\d\d lines"))).to_be_visible()
    expect_in_sight(3010)
    console.button("Follow").click()
    expect_in_sight(9999)

    page.evaluate(SET_HIDDEN, True)
    print_numbers(server, name, 10_000, 15_000)
    page.evaluate(SET_HIDDEN, False)
    expect_in_sight(14_999)
    server.kill_role("controller")
    print_numbers(server, name, 15_000, 100_000)
    expect_in_sight(99_999)
    assert saved_numbers(console) == list(range(100_000))

    # Clearing a search shows what is around the selected match.
    page.get_by_label("Search the log").fill("54321")
    expect(page.get_by_text(re.compile(r"^1 match in 100,0\d\d lines"))).to_be_visible()
    rows.click()
    page.get_by_label("Search the log").fill("")
    expect_in_sight(54_322)


def test_calls_show_whatever_comes_back_as_text(server, console):
    page = console.page
    name = server.deploy(ECHO, route=False)
    console.visit(f"/functions/default/{name}/call")
    reply = page.get_by_role("region", name="Reply", exact=True)
    body = reply.get_by_role("group", name="Reply body")

    def send(path, method="GET", text=None):
        page.get_by_label("Method").select_option(method)
        page.get_by_label("Path and query").fill(path)
        if text is not None:
            page.get_by_label("Body", exact=True).fill(text)
        console.button("Send").click()

    page.get_by_label("Headers", exact=True).fill("Cookie: a=1")
    send("/")
    expect(page.get_by_role("alert")).to_contain_text("A browser cannot set Cookie")
    page.get_by_label("Headers", exact=True).fill("X-Tag: one")
    send("/%2e%2e/../../secrets")
    expect(page.get_by_role("alert")).to_contain_text("cannot send a path with . or ..")

    send("echo?q=é #1", "PUT", '{"n": 1}')
    for shown in ['"big": 9223372036854775809', '"PUT"', r'"q": "\u00e9 #1"', '"one"', '"n": 1']:
        expect(body).to_contain_text(shown)
    expect(reply.get_by_role("status")).to_have_text(re.compile("^200.*(Started|Warm)"))
    expect(log_rows(console)).to_contain_text(["asked for /echo"])

    send("/fail", "POST", HOSTILE)
    expect(reply.get_by_role("group", name="Stack trace")).to_contain_text(HOSTILE_SHOWN)
    expect(log_rows(console)).to_contain_text(["asked for /fail", HOSTILE_SHOWN])
    expect(log_rows(console).filter(has_text="/echo")).to_have_count(0)
    console.check_fits_a_phone()

    # The function's 401 is not the end of the session.
    send("/page", "POST", HOSTILE)
    expect(body).to_have_text(HOSTILE_SHOWN)
    expect(reply.get_by_role("status")).to_contain_text("401")
    expect(page.locator("main img, main b")).to_have_count(0)

    send("/away")
    expect(reply.get_by_role("status")).to_contain_text("302")
    expect(reply).to_contain_text("Location: //example.com/")
    expect(reply).to_contain_text("Set-Cookie: a=1")
    assert console.context.cookies() == []

    send("/bytes?times=1")
    expect(body).to_contain_text("00 01 02 03")
    assert download(console, "Download") == bytes(range(256))
    send("/bytes?times=33000")
    expect(reply).to_contain_text("Only the first 8 MiB were kept")

    send("/stream")
    expect(body).to_contain_text("first piece")
    console.button("Stop").click()
    expect(reply).to_contain_text("cut off")

    server.deploy("def handler(): return 'second'", name=name, route=False)
    page.get_by_label("Async").check()
    send("/")
    expect(reply).to_contain_text("done in 1 attempt")
    expect(body).to_have_text("second")
    page.get_by_label("Revision", exact=True).select_option("1")
    send("/later")
    expect(body).to_contain_text('"method": "GET"')
    expect(log_rows(console)).to_contain_text(["asked for /later"])


def test_the_editor_changes_only_the_text_and_loses_none(server, console):
    page = console.page
    file = "a_" + "long_" * 22 + "name.py"
    saved = f"\ufeff# {HOSTILE}\r\ndef answer():\r\n    return 'one'\r\n".encode()
    path = server.write({file: saved}) / file
    path.chmod(0o755)
    name = unique()
    server.cli(
        "deploy",
        path,
        "--name",
        name,
        "--route",
        f"/{name}",
        "--env",
        "KEPT=yes",
        "--handler",
        f"{path.stem}.answer",
    )
    before = server.read(f"functions/{name}")["spec"]

    console.visit(f"/functions/default/{name}/code")
    expect(code(console)).to_contain_text("<b>bold</b>")
    assert not {"\x1b", "\u202e"} & set(code(console).inner_text())
    expect(console.button("Deploy")).to_be_disabled()
    add_at_end(console, "answer = lambda: 'twø'\n")
    console.link("Logs").click()
    console.link("Code").click()
    page.once("dialog", lambda warning: warning.accept())
    page.reload()
    expect(code(console)).to_contain_text("twø")
    page.keyboard.press("Control+s")
    expect(deploy_status(console)).to_have_text("Revision 2 is live")
    expect(page.get_by_text("Not deployed")).to_be_hidden()
    assert server.get(f"/{name}").text == "twø"
    assert files_of(server, name) == {file: (0o755, saved + "answer = lambda: 'twø'\r\n".encode())}
    assert server.read(f"functions/{name}")["spec"] | {"source": before["source"]} == before

    add_at_end(console, "raise KeyError('broken on purpose')")
    console.button("Deploy").click()
    expect(deploy_status(console)).to_contain_text("Revision 3: load failed")
    expect(deploy_status(console)).to_contain_text("Revision 2 is still serving")
    expect(page.get_by_role("group", name="Why it failed")).to_contain_text("KeyError: 'broken")
    console.button("Go to line 5").click()
    expect(code(console)).to_be_focused()
    console.check_fits_a_phone()

    # Another's change replaces untouched text, but never what has been typed; nor the reverse.
    server.deploy("def answer(): return 'theirs'\n", name=name, file=file)
    expect(code(console)).to_contain_text("theirs")
    add_at_end(console, "answer = lambda: 'mine'")
    server.deploy("def answer(): return 'newer'\n", name=name, file=file)
    expect(page.get_by_text("Other code was deployed while you were editing")).to_be_visible()
    console.button("Deploy").click()
    console.confirm("Cancel")
    expect(console.button("Deploy")).to_be_enabled()
    assert server.get(f"/{name}").text == "newer"
    console.button("Deploy").click()
    console.confirm("Deploy mine")
    expect(deploy_status(console)).to_have_text("Revision 6 is live")
    assert server.get(f"/{name}").text == "mine"

    add_at_end(console, "# still mine")
    server.deploy({file: "def answer(): pass", "<b>.txt": ""}, name=name)
    expect(page.get_by_text(f"This one has <b>.txt, {file}.")).to_be_visible()
    expect(page.get_by_role("region", name="What you had typed")).to_contain_text("# still mine")
    console.button("Discard").click()
    console.confirm("Discard")

    latin = "# coding: latin-1\ndef answer(): return 'é'".encode("latin-1")
    server.deploy({file: latin}, name=name)
    expect(page.get_by_role("heading", name="Its file is not text")).to_be_visible()
    server.deploy("def answer(): pass\n#" + "x" * (2 << 20), name=name, file=file)
    expect(page.get_by_role("heading", name="Its file is too large to edit")).to_be_visible()


def create(console, name, runtime):
    console.page.get_by_label("Name", exact=True).fill(name)
    console.page.get_by_label("Runtime", exact=True).select_option(runtime)
    console.button("Create and deploy").click()


def check_starter(server, console, runtime):
    name = unique()
    console.visit("/new")
    create(console, name, runtime)
    expect(console.page).to_have_url(re.compile(f"/{name}/code$"))
    wait_until(lambda: server.read(f"functions/{name}")["status"].get("conditions"), timeout=120)
    expect(deploy_status(console)).to_have_text("Revision 1 is live")
    expect(code(console)).to_contain_text("greeting")
    assert "Ada" in server.get(f"/{name}?name=Ada").text
    wait_until(lambda: any(line["text"].endswith("greeting Ada") for line in server.logs(name)))
    return name


def test_a_new_function_answers_at_its_route_or_nothing_is_made(server, console):
    page = console.page
    taken, *_ = [
        check_starter(server, console, each) for each in ["python", "node", "exec", "ruby"]
    ]

    console.visit("/new")
    create(console, "Not/good", "python")
    expect(page.get_by_label("Name", exact=True)).to_have_accessible_description(
        re.compile("lower-case")
    )
    create(console, taken, "python")
    expect(page.get_by_label("Name", exact=True)).to_have_accessible_description(
        re.compile("already")
    )
    page.get_by_label("Route").fill(f"/{taken}")
    name = unique()
    create(console, name, "python")
    expect(page.get_by_label("Route")).to_have_attribute("aria-invalid", "true")
    assert server.api("GET", f"functions/{name}").status == 404
    console.check_fits_a_phone()

    server.cli("delete", "function", taken)
    assert server.api("GET", f"triggers/{taken}").status == 404


def test_a_viewer_reads_logs_and_is_told_what_it_may_not_do(server, open_console):
    name = server.deploy(PRINTER)
    server.post(f"/{name}", b"for all to read")
    console = open_console(server, token=make_token(server, "view", "default"))

    console.visit(f"/functions/default/{name}/logs")
    expect(log_rows(console)).to_contain_text(["for all to read"])
    console.link("Call").click()
    expect(console.button("Send")).to_be_disabled()
    expect(console.page.get_by_text("This needs the role invoke")).to_be_visible()
    console.link("Code").click()
    expect(console.page.get_by_text("This needs the role deploy")).to_be_visible()
    console.visit("/new")
    expect(console.button("Create and deploy")).to_be_disabled()
