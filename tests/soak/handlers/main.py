"""Echoes a call. An event is first reported to the soak's sink, and fails if it is poison."""

import json
import os
import socket
import time


def handler(event, context):
    text = event.body.decode()
    print(event.type, text[:40])
    if event.type != "kaon.http":
        receipt = [context.function_name, event.type, event.id, event.time, text]
        with socket.create_connection(("127.0.0.1", int(os.environ["SINK_PORT"]))) as sink:
            sink.sendall(json.dumps(receipt).encode() + b"\n")
            sink.recv(1)
    if text.startswith("poison"):
        raise ValueError(text)
    time.sleep(int(event.query.get("ms", 0)) / 1000)
    return {"function": context.function_name, "release": os.environ["RELEASE"], "echo": text}
