from kaon import Context, Event


def handler(event: Event, context: Context) -> None:
    print(f"tick for {event.time}, from the trigger {context.trigger}")
