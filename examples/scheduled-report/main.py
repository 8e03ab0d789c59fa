"""Reports what is running low, in the log and, given its address, in a chat room."""

import csv
import json
from pathlib import Path
from urllib.request import Request, urlopen

from kaon import Context, Event


def running_low() -> list[str]:
    """Put your own query here."""
    with open("stock.csv", newline="") as file:
        rows = [row for row in csv.DictReader(file) if int(row["left"]) <= int(row["reorder_at"])]
    return [f"{row['item']} ({row['left']} left)" for row in rows]


def post(url: str, text: str) -> None:
    """Raises if the chat is away, so that the trigger tries again."""
    body = json.dumps({"text": text}).encode()
    urlopen(Request(url, body, {"Content-Type": "application/json"}), timeout=10).close()


def handler(event: Event, context: Context) -> None:
    # The event's time is when the run was due, so a late run still has the right date.
    day = event.time[:10]
    text = f"To reorder on {day}: {', '.join(running_low()) or 'nothing'}"
    print(text)

    address = Path(f"/secrets/{context.namespace}/chat/url")
    if address.exists():
        post(address.read_text().strip(), text)
