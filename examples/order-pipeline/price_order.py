"""Prices an order. What it returns is published to the trigger's replyTopic."""

from pathlib import Path

from kaon import Context, Event


def price_list(namespace: str) -> dict[str, int]:
    """A config is a folder, with a file for each key."""
    folder = Path(f"/configs/{namespace}/order-prices")
    return {file.name: int(file.read_text()) for file in folder.glob("[!.]*")}


def handler(event: Event, context: Context) -> dict[str, object]:
    item, count = event.data["item"], event.data.get("count", 1)
    prices = price_list(context.namespace)
    if item not in prices:
        raise LookupError(f"{item} has no price")
    return {"item": item, "count": count, "cents": prices[item] * count}
