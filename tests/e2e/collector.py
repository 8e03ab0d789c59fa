"""An OTLP/HTTP collector, which reads what it is sent with OpenTelemetry's own classes."""

import ssl
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1 import trace_pb2

from harness import wait_until


@dataclass
class Span:
    trace: str
    id: str
    parent: str
    name: str
    kind: str
    start: int
    end: int
    failed: bool
    attributes: dict
    links: list
    resource: dict

    def __getitem__(self, key):
        return self.attributes[key]


def plain(pairs):
    values = {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in pairs}
    assert len(values) == len(pairs), f"a key is repeated: {pairs}"
    return values


def read_spans(body):
    for group in ExportTraceServiceRequest.FromString(body).resource_spans:
        for span in (span for scope in group.scope_spans for span in scope.spans):
            yield Span(
                trace=span.trace_id.hex(),
                id=span.span_id.hex(),
                parent=span.parent_span_id.hex(),
                name=span.name,
                kind=trace_pb2.Span.SpanKind.Name(span.kind).removeprefix("SPAN_KIND_").lower(),
                start=span.start_time_unix_nano,
                end=span.end_time_unix_nano,
                failed=span.status.code == trace_pb2.Status.STATUS_CODE_ERROR,
                attributes=plain(span.attributes),
                links=[(link.trace_id.hex(), link.span_id.hex()) for link in span.links],
                resource=plain(group.resource.attributes),
            )


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.status
        self.server.requests.append((self.path, self.headers))
        self.server.answering.wait()
        if status == 200:
            self.server.take(body)
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


class Collector(ThreadingHTTPServer):
    """Answers with status, and only while answering is set. certificate is a pair of paths."""

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.status = 200
        self.answering = threading.Event()
        self.answering.set()
        self.requests = []
        self._spans = {}  # by id, since a batch may be sent twice
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def take(self, body):
        self._spans.update({span.id: span for span in read_spans(body)})

    @property
    def spans(self):
        return sorted(self._spans.copy().values(), key=lambda span: span.start)

    def find_all(self, count, attributes=None, **fields):
        """Waits for exactly that many spans with these fields and attributes; oldest first."""

        def matches(span):
            has_fields = fields.items() <= vars(span).items()
            return has_fields and (attributes or {}).items() <= span.attributes.items()

        def arrived():
            found = list(filter(matches, self.spans))
            return found if len(found) >= count else None

        found = wait_until(arrived, 30, f"{count} spans with {fields} {attributes or ''}")
        assert len(found) == count, found
        return found

    def find(self, attributes=None, **fields):
        return self.find_all(1, attributes, **fields)[0]

    def child(self, parent, attributes=None, **fields):
        return self.find(attributes, trace=parent.trace, parent=parent.id, **fields)

    def __exit__(self, *_):
        self.answering.set()
        self.shutdown()
        self.server_close()
