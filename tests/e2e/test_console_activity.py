"""A function's first tab in the console: its charts, instances, decisions and failures."""

import re

from playwright.sync_api import expect

from console_support import HOSTILE, HOSTILE_SHOWN
from harness import wait_until

OBLIGING = """
    def handler(event, context):
        return context.response("", int(event.query.get("status", 200)))
"""

HAS_COLOUR = """([canvas, token]) => {
    const probe = new OffscreenCanvas(1, 1).getContext("2d");
    probe.fillStyle = getComputedStyle(canvas).getPropertyValue(token);
    probe.fillRect(0, 0, 1, 1);
    const pixels = (context) => new Uint32Array(
        context.getImageData(0, 0, context.canvas.width, context.canvas.height).data.buffer);
    return pixels(canvas.getContext("2d")).includes(pixels(probe)[0]);
}"""


def await_colour(chart, token):
    canvas = chart.locator("canvas").element_handle()
    wait_until(lambda: chart.page.evaluate(HAS_COLOUR, [canvas, token]), 20, token, pause=0.1)


def test_calls_are_charted_as_they_come_and_failures_are_explained(server, console):
    page = console.page
    name = server.deploy(OBLIGING, "--min", 1, "--max", 1)

    def region(title):
        return page.get_by_role("region", name=title, exact=True)

    console.visit(f"/functions/default/{name}")
    expect(page.get_by_role("heading", name="No calls in the last hour")).to_be_visible()
    expect(page.get_by_text(f"kaon call {name}")).to_be_visible()
    expect(region("Running now")).to_contain_text("Serving")
    expect(region("Scaling decisions")).to_contain_text("0 → 1 revision 1: min is 1")
    expect(region("Latest starts")).to_contain_text("revision 1")

    for status in 200, 200, 404, 503:
        server.get(f"/{name}?status={status}")
    calls = region("Calls")
    expect(calls.get_by_role("listitem")).to_have_text(["Failed 1", "Succeeded 3"])
    expect(region("Latency")).to_contain_text(re.compile(r"p50 [\d.]+ m?s"))
    expect(region("Instances")).to_contain_text("Peak 1")
    await_colour(calls, "--bad")
    page.emulate_media(color_scheme="dark")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    await_colour(calls, "--bad")

    # The keyboard moves one cursor through all the charts.
    calls.get_by_role("slider").press("Home")
    page.keyboard.press("ArrowRight")
    expect(region("Starts").get_by_role("slider")).to_have_attribute("aria-valuenow", "1")
    expect(calls.get_by_role("listitem")).to_have_text(["Failed 0", "Succeeded 0"])

    console.button("Last day").click()
    expect(page).to_have_url(re.compile(r"\?range=24h$"))
    expect(calls).to_contain_text("per 10 min")
    expect(calls.get_by_role("listitem")).to_have_text(["Failed 1", "Succeeded 3"])

    broken = server.write({"main.py": f"raise ValueError({HOSTILE!a})"})
    server.cli("deploy", broken / "main.py", "--name", name, check=False)
    failures = region("Failed instances")
    summary = f"Revision 2 failed to load: ValueError: {HOSTILE_SHOWN}"
    failures.get_by_text(summary).first.click()
    expect(failures.get_by_text("line 1, in <module>").first).to_be_visible()
    expect(failures.locator("img, b")).to_have_count(0)
    await_colour(region("Instances"), "--bad")  # the mark of that revision
    console.check_fits_a_phone()

    def refuse(status, detail):
        return lambda route: route.fulfill(status=status, json={"detail": detail})

    page.route("**/activity", refuse(502, "the executor does not answer"))
    expect(page.get_by_text("This may be out of date")).to_be_visible()
    page.route("**/usage?*", refuse(404, 'the server\'s settings have "metrics: false"'))
    expect(page.get_by_role("heading", name="This server keeps no figures")).to_be_visible()
    server.cli("delete", "function", name)
