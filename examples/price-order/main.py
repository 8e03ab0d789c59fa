from kaon import Context, Event

CENTS = {"tea": 350, "cake": 475}


def handler(event: Event, context: Context) -> dict[str, object]:
    """An unknown item raises, so its order is tried again and then becomes a dead letter."""
    item, count = event.data["item"], event.data.get("count", 1)
    return {"item": item, "count": count, "cents": CENTS[item] * count}
