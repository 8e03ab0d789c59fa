"""Random requests, framed and split at random, to a function that sends them back.

At .../mirror the function answers with the path, the query's `q` and the header `x`, each followed
by a NUL, and then the body. $KAON_TEST_SEED chooses other requests.
"""

import os
import random
import socket
import string
import time
from itertools import pairwise
from urllib.parse import quote, unquote

from wire import Wire

SEED = int(os.environ.get("KAON_TEST_SEED", "1"))
REQUESTS = 40

# What a careless reader would take for framing, trim, or decode once too often.
WORDS = [
    *string.ascii_letters[::9],
    *string.punctuation,
    *" \t\u0085\u00a0é\u2028\ufeff\ufffd日\U0001f600",
    *[": ", "%41", "%zz", "content-length: 1", "transfer-encoding: chunked", " HTTP/1.1"],
]
LINES = ["\r", "\n", "\r\n\r\n", "\r\n0\r\n\r\n", "\r\ncontent-length: 1\r\n", "GET / HTTP/1.1\r\n"]
SIZES = [0, 1, 30, 3500, 4096, 16384, 65536, 150_000]  # where buffers end, and paths part


def text(rng, words):
    return "".join(rng.choices(words, k=rng.choice([0, 1, 3, 20, 300])))


def make_body(rng):
    size = max(rng.choice(SIZES) + rng.randint(-2, 2), 0)
    body = bytearray(rng.randbytes(size))
    for at in 0, rng.randint(0, size), size:
        body[at:at] = rng.choice(WORDS + LINES * 8).encode() * rng.randint(0, 1)
    return bytes(body[:size])


def cut(rng, data, most):
    places = {rng.randint(0, min(len(data), rng.choice([9, 999, 1 << 20]))) for _ in range(most)}
    places = sorted(places | {0, len(data), max(len(data) - rng.randint(0, 5), 0)})
    return [data[start:end] for start, end in pairwise(places)]


def frame(rng, body):
    if rng.random() < 0.5:
        return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)
    sizes = [b"%x", b"%X", b"00%x", b"%x;a=b"]
    chunks = (rng.choice(sizes) % len(c) + b"\r\n%b\r\n" % c for c in cut(rng, body, 12))
    trailer = rng.choice([b"", b"X: trailer\r\n"])
    return b"Transfer-Encoding: chunked\r\n\r\n%b0\r\n%b\r\n" % (b"".join(chunks), trailer)


def make_request(rng, name):
    """Its bytes, and the path, query, header and body that they stand for."""
    segment = quote(text(rng, WORDS), safe=rng.choice(["", "!$&'()*+,;=:@"]))
    path = f"/{name}/x{segment}/mirror"
    query, header, body = text(rng, WORDS + LINES), text(rng, WORDS).strip(" \t"), make_body(rng)
    written = quote(query, safe=rng.choice(["", "!$'()*,/:=?@ "])).replace(" ", "+")
    method = rng.choice(["POST", "PUT", "PATCH"])
    lines = f"{method} {path}?a=b&q={written} HTTP/1.1\r\nHost: test\r\nX: {header}\r\n"
    return lines.encode() + frame(rng, body), (path, query, header, body)


def check(server, name, decodes_path=False):
    rng = random.Random(SEED)
    with Wire(server) as wire:
        wire.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for number in range(REQUESTS):
            request, (path, query, header, body) = make_request(rng, name)
            expected = [unquote(path) if decodes_path else path, query, header]
            try:
                for piece in cut(rng, request, rng.choice([0, 6])):
                    wire.send(piece)
                    time.sleep(0.0005)  # so that the pieces are mostly read apart
                reply = wire.reply()
                assert reply.status == 200, reply.body
                *facts, echoed = reply.body.split(b"\0", 3)
                assert [fact.decode() for fact in facts] == expected, (facts, expected)
                assert echoed == body, f"{len(echoed)} bytes came back for {len(body)}"
            except Exception as error:
                raise AssertionError(
                    f"request {number} of KAON_TEST_SEED={SEED}: {error!r}"
                ) from error
