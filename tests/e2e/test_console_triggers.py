"""The console's pages for triggers and dead letters."""

import base64
from contextlib import closing

import pytest
from playwright.sync_api import expect

from api_support import function, settled, write
from console_support import HOSTILE, HOSTILE_SHOWN, make_token
from harness import unique
from queue_support import Office

# A value of one line may hold no control character.
MARKUP = "<b>bold</b>\u202e"
MARKUP_SHOWN = r"<b>bold</b>\u202e"

PICKY = """
import os

def handler(event, context):
    if os.environ["MOOD"] == "bad":
        raise ValueError(event.data)
    return "thanks"
"""

FEED = {
    "summary": MARKUP,
    "example": "url=https://example.com/feed",
    "config": [
        {"name": "url", "required": True, "pattern": "https://.+", "patternHelp": "must be https"},
        {"name": "mode", "choices": ["poll", "push"], "default": "poll", "help": MARKUP},
        {"name": "depth", "type": "integer", "min": 1, "max": 9},
        {"name": "verify", "type": "boolean", "default": True},
        {"name": "tags", "type": "list"},
        {"name": "parts", "type": "list", "choices": ["title", "text"]},
        {"name": "headers", "type": "map"},
        {"name": "template", "type": "multiline"},
    ],
    "secretKeys": [{"name": "token"}],
    "guarantees": ["at-least-once", "at-most-once"],
    "rules": [{"when": {"mode": "push"}, "guarantees": ["at-most-once"], "reason": "never again"}],
}


@pytest.fixture
def office(server):
    """Its own type of trigger has no controller, so nothing connects anywhere."""
    with closing(Office(server)) as made:
        yield made
        made.api("DELETE", "dead-letters")


def field(console, label):
    return console.page.get_by_role("dialog").get_by_label(label, exact=True)


def test_a_schedule_is_made_run_mended_paused_and_deleted(server, office, console):
    page, main = console.page, console.page.get_by_role("main")
    office.function("report", code=PICKY, env={"MOOD": "bad"})
    console.visit(f"/triggers?namespace={office.namespace}")
    console.button("Create a trigger").click()
    expect(field(console, "Name *")).to_be_focused()
    field(console, "Name *").fill("yearly")
    field(console, "schedule *").fill("0 0 31 2 *")
    field(console, "payload").fill(HOSTILE)
    field(console, "Function 1").fill("report")
    page.get_by_text("Delivery: retries").click()
    field(console, "Retries").fill("0")
    console.confirm("Create")
    expect(field(console, "schedule *")).to_have_attribute("aria-invalid", "true")
    expect(field(console, "schedule *")).to_be_focused()
    for _ in range(2):
        page.keyboard.press("Escape")
        expect(console.button("Discard")).to_be_visible()
        page.keyboard.press("Escape")
        expect(console.button("Discard")).to_have_count(0)
        expect(field(console, "schedule *")).to_be_focused()
    field(console, "schedule *").fill("@every 1000h")
    page.keyboard.press("Enter")

    expect(page.get_by_role("heading", name="yearly")).to_be_visible()
    expect(page.get_by_role("region", name="Next runs").get_by_role("listitem")).to_have_count(5)
    expect(page.get_by_role("region", name="Source")).to_contain_text(HOSTILE_SHOWN)
    console.button("Run now").click()
    expect(field(console, "Payload")).to_have_value(HOSTILE)
    console.confirm("Run")
    expect(console.row("Dead letter")).to_contain_text("<b>bold</b>")
    expect(main.get_by_role("status").filter(has_text="Last error")).to_contain_text("<b>bold</b>")
    console.check_fits_a_phone()

    console.link("See 1 dead letter").click()
    console.row("yearly").get_by_role("link", name="ValueError").click()
    expect(page.get_by_role("region", name="Payload")).to_contain_text(HOSTILE_SHOWN)
    expect(page.get_by_role("region", name="Error")).to_contain_text("line 6, in handler")
    expect(console.link("Log of the last attempt")).to_be_visible()
    office.function("report", code=PICKY, env={"MOOD": "good"})
    settled(server, f"{office.space}/functions/report")
    assert server.api("POST", "/v1/sync").status < 300
    console.confirm("Replay")
    expect(page.get_by_role("heading", name="No dead letters here")).to_be_visible()

    console.visit(f"/functions/{office.namespace}/report")
    # The charts push the table down, and a button that moves in mid-click is not clicked.
    expect(page.get_by_role("region", name="Calls", exact=True)).to_be_visible()
    console.button("Pause yearly").click()
    expect(console.row("yearly")).to_contain_text("Paused")
    console.link("yearly").click()
    console.button("Resume").click()
    expect(console.button("Pause")).to_be_visible()
    expect(console.row("Succeeded")).to_contain_text("report")
    console.button("Problems").click()
    expect(console.row("Succeeded")).to_have_count(0)

    console.button("Delete").click()
    console.confirm("Delete")
    expect(page.get_by_role("heading", name="No triggers yet")).to_be_visible()


def test_the_form_of_a_type_that_the_console_has_never_seen(server, office, open_console):
    kind = unique("feed")
    write(server, "PUT", f"triggertypes/{kind}", {"spec": FEED})
    console = open_console(server, token=make_token(server, "deploy", office.namespace))
    page, dialog = console.page, console.page.get_by_role("dialog")
    console.visit("/triggers?new=true")
    field(console, "Name *").fill("news")
    field(console, "Type").select_option(kind)
    expect(field(console, "Type")).to_have_accessible_description(MARKUP_SHOWN)
    field(console, "url *").fill("ftp://example.com")
    field(console, "Secret").fill("reader")
    field(console, "Function 1").fill("a")
    dialog.get_by_role("button", name="Add a row").click()
    field(console, "Function 2").fill("b@2")
    console.confirm("Create")
    expect(field(console, "url *")).to_have_accessible_description("Must be https")

    field(console, "url *").fill(f"https://example.com/{MARKUP}")
    dialog.get_by_text("More settings").click()
    field(console, "mode").select_option("push")
    field(console, "depth").fill("10")
    dialog.get_by_role("checkbox", name="verify").uncheck()
    field(console, "tags").fill("x, y")
    field(console, "text").check()
    field(console, "Name 1").fill("Accept")
    field(console, "Value 1").fill("text/xml")
    field(console, "template").fill(" two\nlines")
    dialog.get_by_text("More settings").click()
    dialog.get_by_text("Delivery: retries").click()
    expect(field(console, "Guarantee")).to_have_accessible_description("never again")
    expect(field(console, "Guarantee")).not_to_contain_text("at-least-once")
    field(console, "Batch size").fill("5")
    console.confirm("Create")
    expect(field(console, "depth")).to_be_focused()
    field(console, "depth").fill("3")
    console.confirm("Create")

    expect(page.get_by_role("group", name="Diagram")).to_contain_text(MARKUP_SHOWN)
    config = {
        "url": f"https://example.com/{MARKUP}",
        "mode": "push",
        "depth": 3,
        "verify": False,
        "tags": ["x", "y"],
        "parts": ["text"],
        "headers": {"Accept": "text/xml"},
        "template": " two\nlines",
    }
    spec = {"type": kind, "config": config, "secret": "reader"}
    made = {**spec, "functions": ["a", "b@2"], "delivery": {"batch": {"size": 5}}}
    assert office.read("triggers/news")["spec"] == made

    # An edit keeps what the form does not show, and what someone else changes meanwhile.
    console.button("Edit").click()
    field(console, "depth").fill("")
    field(console, "Name 1").fill("Range")
    console.button("Split").click()
    field(console, "Function 1").fill("a")
    field(console, "Weight 1").fill("3")
    dialog.get_by_text("Delivery: retries").click()
    field(console, "Batch size").fill("")
    other = {"config": {"tags": ["z"]}, "delivery": {"successStatuses": [200]}}
    write(server, "PATCH", f"{office.space}/triggers/news", {"spec": other})
    console.confirm("Save")
    expect(dialog).to_have_count(0)
    del config["depth"]
    config |= {"tags": ["z"], "headers": {"Range": "text/xml"}}
    edited = office.read("triggers/news")
    assert edited["spec"] == {**spec, "split": {"a": 3}, "delivery": {"successStatuses": [200]}}

    connection = {"state": "disconnected", "message": HOSTILE}
    status = {"observedGeneration": edited["metadata"]["generation"], "connection": connection}
    write(server, "PATCH", f"{office.space}/triggers/news/status", {"status": status})
    expect(page.get_by_role("main").get_by_role("alert")).to_contain_text(HOSTILE_SHOWN)
    write(server, "DELETE", f"{office.space}/triggers/news")
    expect(page.get_by_role("heading", name="There is no such trigger")).to_be_visible()
    write(server, "DELETE", f"triggertypes/{kind}")


def test_the_diagram_follows_topics_and_stays_small(server, office, open_console):
    kind = unique("relay")
    relay = {"config": [{"name": "topic", "type": "topic"}], "guarantees": ["at-least-once"]}
    write(server, "PUT", f"triggertypes/{kind}", {"spec": relay})
    body = {"metadata": {"labels": {"team": MARKUP}}, **function()}
    write(server, "PUT", f"{office.space}/functions/audit", body)
    outlets = {"replyTopic": "invoices", "deadLetterTopic": "failed"}
    office.trigger("take", "orders", type=kind, functions=["bill", "audit"], delivery=outlets)
    office.trigger("post", "invoices", type=kind, selector={"team": MARKUP})
    office.trigger("ping", "even", type=kind, delivery={"replyTopic": "odd"})
    office.trigger("pong", "odd", type=kind, delivery={"replyTopic": "even"})
    office.trigger("ab", "clicks", split={"new": 1, "old": 3})
    office.publish(topic="failed")

    console = open_console(server, token=make_token(server, "view", office.namespace))
    page, diagram = console.page, console.page.get_by_role("group", name="Diagram")
    console.visit("/triggers")
    steps = ["take", "audit", "post", "audit", "ab", "ping", "pong"]
    expect(diagram.get_by_role("link")).to_contain_text(steps)
    expect(diagram.get_by_role("list", name="What take leads to")).to_contain_text(
        "replies go to invoicesdead letters go to failed"
    )
    expect(diagram.get_by_role("list", name="What post leads to")).to_contain_text(MARKUP_SHOWN)
    expect(diagram.get_by_role("list", name="What ab leads to")).to_contain_text("25%")
    expect(diagram).to_contain_text("no reader, 1 kept")
    expect(console.button("Pause take")).to_be_disabled()
    console.check_fits_a_phone()

    office.trigger("slow", "letters")
    write(server, "PATCH", f"{office.space}/triggers/slow/status", {"status": {"lag": 1234}})
    expect(diagram.get_by_role("link", name="slow")).to_contain_text("lag 1,234")

    for number in range(60):
        office.trigger(f"z{number}", "crowd", functions=["z"])
    expect(page.get_by_text("10 of 66")).to_be_visible()
    expect(page.get_by_role("row")).to_have_count(51)
    console.button("Show more").last.click()
    expect(page.get_by_role("row")).to_have_count(67)

    page.get_by_role("searchbox").fill("invoices")
    expect(page.get_by_role("row")).to_have_count(3)
    page.reload()
    diagram.get_by_role("link", name="post").press("Enter")
    expect(page.get_by_role("heading", name="post")).to_be_visible()
    expect(diagram).to_contain_text("replies go to invoices")
    expect(console.button("Edit")).to_be_disabled()

    office.trigger("share", "views", split={"audit": 1, "old": 3})
    write(server, "PATCH", f"{office.space}/triggers/share/status", {"status": {"lag": 4321}})
    console.visit(f"/functions/{office.namespace}/audit")
    expect(console.row("share")).to_contain_text("4,321")


def test_dead_letters_are_paged_filtered_replayed_and_purged(server, office, open_console):
    office.trigger(functions=["a", "b"])
    binary = b"\xff\x00" * 1000
    events = [("", {"body": str(number)}, f"failure {number}") for number in range(55)]
    events += [("b", {"bodyBase64": base64.b64encode(binary).decode()}, HOSTILE)]
    events += [("b", {"body": "é" * 70_000, "headers": [["x-note", "<b>bold</b>"]]}, "too long")]
    item = {"op": "dead", "namespace": office.namespace, "trigger": "t"}
    office.apply(
        [
            {**item, "lane": lane, "event": event, "outcome": {"attempts": 1, "error": error}}
            for lane, event, error in events
        ]
    )

    console = open_console(server, token=make_token(server, "deploy", office.namespace))
    page, rows = console.page, console.page.get_by_role("row")
    payload = page.get_by_role("region", name="Payload")
    console.visit("/dead-letters")
    expect(rows).to_have_count(51)
    expect(rows.nth(2)).to_contain_text(HOSTILE_SHOWN)
    console.check_fits_a_phone()

    console.link("too long").click()
    expect(payload).to_contain_text("137 KiB, the start shown")
    payload.get_by_text("1 header").click()
    expect(payload).to_contain_text("<b>bold</b>")
    page.keyboard.press("Escape")
    rows.nth(2).get_by_role("link").first.click()
    expect(payload).to_contain_text("ff 00 ff 00")
    with page.expect_download() as download:
        console.button("Download").click()
    assert download.value.path().read_bytes() == binary
    address = page.url
    console.confirm("Purge")
    expect(page.get_by_role("dialog")).to_have_count(2)
    console.confirm("Purge")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_text("56 dead letters")).to_be_visible()
    page.goto(address)
    expect(page.get_by_role("heading", name="It is no longer here")).to_be_visible()
    page.keyboard.press("Escape")

    console.link("Older").click()
    expect(rows).to_have_count(7)
    console.row("failure 0").get_by_role("button", name="Replay").click()
    expect(rows).to_have_count(6)

    page.get_by_role("combobox", name="Function").select_option(label="a (54)")
    expect(rows.nth(1)).to_contain_text("failure 54")
    console.button("Replay all").click()
    expect(page.get_by_role("dialog")).to_contain_text("Replay 54 dead letters?")
    console.confirm("Replay")
    console.link("Show all").click()
    expect(rows).to_have_count(2)
    assert office.topics()["news"]["queued"] == 55

    console.button("Purge all").click()
    console.confirm("Purge")
    expect(page.get_by_role("heading", name="No dead letters", exact=True)).to_be_visible()
    assert office.dead_letters() == []
