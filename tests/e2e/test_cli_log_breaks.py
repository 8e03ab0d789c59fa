"""`kaon logs -f` against a stand-in for the API, which breaks the stream after every line."""

import json
import os
import subprocess
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread
from urllib.parse import parse_qsl, urlsplit

from harness import BINARY, SANITIZER_REPORT, scaled


class Api(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        query = dict(parse_qsl(urlsplit(self.path).query))
        if "positions" in query and not self.server.has_positions:
            self.answer(400)
        elif self.server.stored == len(self.server.lines):
            self.answer(403)
        else:
            self.server.stored += 1
            self.answer(200, self.lines_for(query), missing=1)

    def lines_for(self, query):
        return "".join(
            json.dumps(line | {"position": position} if "positions" in query else line) + "\n"
            for position, line in enumerate(self.server.lines[: self.server.stored], 1)
            if position > int(query.get("after", 0)) and line["time"] >= query.get("since", "")
        )

    def answer(self, status, body="", missing=0):
        self.send_response(status)
        self.send_header("Content-Length", len(body) + missing)
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body.encode())


def check_following(seconds, has_positions):
    lines = [
        {"time": f"2030-01-01T00:00:0{second}.000Z", "text": f"line {number}"}
        for number, second in enumerate(seconds)
    ]
    with ThreadingHTTPServer(("127.0.0.1", 0), Api) as api:
        api.lines, api.stored, api.has_positions = lines, 0, has_positions
        Thread(target=api.serve_forever, args=[0.02], daemon=True).start()
        result = subprocess.run(
            [BINARY, "logs", "f", "-f", "-o", "json"],
            env=os.environ | {"KAON_URL": f"http://127.0.0.1:{api.server_port}", "KAON_TOKEN": "t"},
            capture_output=True,
            text=True,
            timeout=scaled(30),
            check=False,
        )
        api.shutdown()
    assert not SANITIZER_REPORT.search(result.stderr), result.stderr
    assert [json.loads(line) for line in result.stdout.splitlines()] == lines, result.stderr


def test_lines_that_are_out_of_order_by_time_are_each_printed_once():
    check_following([2, 1, 2, 0], has_positions=True)


def test_a_server_without_positions_is_followed_by_time():
    check_following([1, 1, 2, 2], has_positions=False)
