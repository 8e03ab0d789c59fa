"""Stands in for a Fission environment image. It loads a Python file, whose main() gets the facts
of each call and returns the reply. LOADED and REFUSED are the statuses of a load."""

import http.server
import json
import os
import runpy
import signal

loads = []
function = None


def load(path, content_type, body):
    global function  # noqa: PLW0603
    order = json.loads(body) if path == "/v2/specialize" else {}
    loads.append({"path": path, "type": content_type, "body": order or body})
    place = order.get("filepath", os.environ.get("USERFUNC", "/userfunc") + "/user")
    if os.path.isdir(place):
        place += "/" + (order.get("functionName") or "main.py")
    function = runpy.run_path(place)["main"]


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, status, text):
        self.send_response(int(status))
        self.send_header("content-length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        if self.path in ("/specialize", "/v2/specialize"):
            try:
                load(self.path, self.headers["content-type"], body)
            except Exception as error:
                print("cannot load:", error, flush=True)
                self.answer(os.environ.get("REFUSED", "500"), str(error))
            else:
                self.answer(os.environ.get("LOADED", "200"), "")
        elif function:
            facts = {"path": self.path, "headers": self.headers.items(), "body": body}
            self.answer(200, json.dumps(function({**facts, "loads": loads})))
        else:
            self.answer(500, "not loaded")

    do_GET = do_POST


signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
host, port = os.environ.get("LISTEN", ":8888").split(":")
server = http.server.ThreadingHTTPServer((host, int(port)), Handler)
print(server.server_port, flush=True)
server.serve_forever()
