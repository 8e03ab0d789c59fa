"""ConfigMaps behind Kubernetes's list and watch, with the faults that a real server has rarely."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

RESOURCE = {"name": "configmaps", "kind": "ConfigMap", "namespaced": True, "verbs": ["watch"]}


def _status(code, message):
    return {"kind": "Status", "code": code, "message": message}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        query = dict(parse_qsl(url.query))
        step = "discovery" if url.path == "/api/v1" else "watch" if "watch" in query else "list"
        step = "continue" if "continue" in query else step
        self.server.steps.append(step)
        with suppress(ConnectionError):
            if code := self.server.refusals.pop(step, None):
                self._answer(code, _status(code, f"the {step} was refused"))
            elif step == "discovery":
                self._answer(200, {"resources": [RESOURCE]})
            elif step == "watch":
                self._watch(int(query["resourceVersion"]))
            else:
                self._answer(200, self.server.page(query.get("continue", "")))

    def _answer(self, code, *lines):
        self.send_response(code)
        if code == 429:
            self.send_header("Retry-After", "1")
        self.end_headers()
        self._write(lines)

    def _write(self, lines):
        self.wfile.write("".join(f"{json.dumps(line)}\n" for line in lines).encode())

    def _watch(self, version):
        mock = self.server
        if version < mock.oldest:
            self._answer(200, {"type": "ERROR", "object": _status(410, "too old resource version")})
            return
        self._answer(200)
        while not mock.closed:
            with mock.news:
                mock.news.wait_for(lambda at=version: len(mock.changes) > at or mock.closed)
                changes = mock.changes[version:]
            version += len(changes)
            self._write(changes)

    def log_message(self, *_):
        pass


class MockKubernetes(ThreadingHTTPServer):
    """A change's version is its number. refusals has a status for the next request of a step."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.secret = {"server": f"http://127.0.0.1:{self.server_address[1]}"}
        self.objects, self.changes, self.refusals, self.steps = {}, [], {}, []
        self.oldest, self.closed = 0, False
        self.news = threading.Condition()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def _record(self, change, name, data):
        with self.news:
            metadata = {"namespace": "shop", "name": name, "uid": f"uid-{name}"}
            metadata["resourceVersion"] = str(len(self.changes) + 1)
            self.objects[name] = {"metadata": metadata, "data": data}
            whole = {"apiVersion": "v1", "kind": "ConfigMap", **self.objects[name]}
            self.changes.append({"type": change, "object": whole})
            self.news.notify_all()

    def put(self, name, **data):
        self._record("MODIFIED" if name in self.objects else "ADDED", name, data)

    def delete(self, name):
        self._record("DELETED", name, self.objects[name]["data"])
        del self.objects[name]

    def compact(self):
        self.oldest = len(self.changes)

    def page(self, after):
        names = sorted(name for name in self.objects if name > after)
        metadata = {"resourceVersion": str(len(self.changes))}
        if names[2:]:
            metadata["continue"] = names[1]
        items = [self.objects[name] for name in names[:2]]
        return {"apiVersion": "v1", "kind": "ConfigMapList", "metadata": metadata, "items": items}

    def __exit__(self, *_):
        with self.news:
            self.closed = True
            self.news.notify_all()
        self.shutdown()
        self.server_close()


def summaries(calls):
    """Such as "added a", for the calls of a Recorder."""
    return [f"{call.type.split('.')[-1]} {call.subject.split('/')[-1]}" for call in calls]
