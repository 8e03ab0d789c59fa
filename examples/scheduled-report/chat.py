"""Stands in for a chat room's incoming webhook."""

from kaon import Event


def handler(event: Event) -> None:
    print("posted:", event.data["text"])
