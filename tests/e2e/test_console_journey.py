"""A newcomer's way through the console, from an empty server to a bad release put right."""

from playwright.sync_api import expect

GOOD = """\
def handler(event, context):
    print("shipping", event.data["item"])
    return {"shipped": event.data["item"]}
"""
BAD = GOOD.replace('"item"', '"iten"')


def test_deploy_call_see_the_log_roll_back_and_replay(start_server, open_console):
    server = start_server()
    console = open_console(server, token="")
    page = console.page
    deploy_status = page.get_by_role("status", name="Deploy")
    log = page.get_by_role("listbox", name="Log lines")

    def type_code(text):
        page.get_by_role("textbox", name="Code").press("Control+a")
        page.keyboard.insert_text(text)

    page.goto(server.cli("console", "--no-open").stdout.strip())
    console.link("Write a function").click()
    page.get_by_label("Name", exact=True).fill("ship")
    type_code(GOOD)
    console.button("Create and deploy").click()
    expect(deploy_status).to_have_text("Revision 1 is live")

    console.link("Try it").click()
    page.get_by_label("Method").select_option("POST")
    page.get_by_label("Body", exact=True).fill('{"item": "tea"}')
    console.button("Send").click()
    expect(page.get_by_role("group", name="Reply body")).to_contain_text('"shipped": "tea"')

    console.link("Logs").click()
    expect(log).to_contain_text("shipping tea")
    assert server.post("/ship", {"item": "soup"}).json() == {"shipped": "soup"}
    expect(log).to_contain_text("shipping soup")

    # This release loads, but fails every order.
    console.link("Code").click()
    type_code(BAD)
    page.keyboard.press("Control+s")
    expect(deploy_status).to_have_text("Revision 2 is live")
    queue = ["--type", "queue", "topic=orders", "--function", "ship", "--retries", "0"]
    server.cli("trigger", "set", "orders", *queue)
    server.cli("publish", "orders", "-d", '{"item": "cake"}')

    console.link("Logs").click()
    expect(log).to_contain_text("KeyError: 'iten'")
    expect(log).not_to_contain_text("shipping cake")

    console.link("Revisions").click()
    console.button("Roll back to revision 1").click()
    console.confirm("Roll back")
    console.link("Code").click()
    expect(deploy_status).to_have_text("Revision 3 is live")
    expect(page.get_by_role("textbox", name="Code")).not_to_contain_text("iten")

    page.get_by_role("link", name="Dead letters").first.click()
    console.row("KeyError").get_by_role("button", name="Replay").click()
    expect(page.get_by_role("heading", name="No dead letters", exact=True)).to_be_visible()

    page.go_back()
    console.link("Logs").click()
    expect(log.get_by_role("option").filter(has_text="shipping cake")).to_contain_text("@3")
    assert server.read("dead-letters")["items"] == []
