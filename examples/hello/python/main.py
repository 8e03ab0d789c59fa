from kaon import Context, Event


def handler(event: Event, context: Context) -> dict[str, str]:
    return {"hello": event.query.get("name", "world")}
