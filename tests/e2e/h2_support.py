"""A client of HTTP/2 on the h2 library, which sends what it is told, valid or not."""

import json
from collections import defaultdict
from dataclasses import dataclass, field

import h2.config
import h2.connection
import h2.events
from hyperframe.frame import Frame

from tls_support import dial


@dataclass
class Answer:
    headers: dict[str, str] = field(default_factory=dict)
    body: bytearray = field(default_factory=bytearray)
    continued: bool = False
    ended: bool = False
    reset: int | None = None

    @property
    def status(self):
        return int(self.headers.get(":status", 0))

    def json(self):
        return json.loads(self.body)


class Client:
    def __init__(self, address, context=None):
        self.socket = dial(address, context)
        self.scheme = "https" if context else "http"
        config = h2.config.H2Configuration(
            header_encoding="utf-8",
            validate_outbound_headers=False,
            normalize_outbound_headers=False,
        )
        self.h2 = h2.connection.H2Connection(config)
        self.answers = defaultdict(Answer)
        self.opens_windows = True
        self.goodbye = None  # the error code of a GOAWAY
        self.is_closed = False
        self.h2.initiate_connection()
        self.flush()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.socket.close()

    def flush(self):
        self.socket.sendall(self.h2.data_to_send())

    def ask(self, method, path, *headers, end=True, flush=True):
        """Opens a stream, and returns its number."""
        stream = self.h2.get_next_available_stream_id()
        first = {":method": method, ":path": path, ":scheme": self.scheme, ":authority": "test"}
        self.h2.send_headers(stream, [*first.items(), *headers], end_stream=end)
        if flush:
            self.flush()
        return stream

    def send_what_fits(self, stream, body):
        """Returns the rest."""
        while body and (room := min(self.h2.local_flow_control_window(stream), 16384)):
            self.h2.send_data(stream, body[:room])
            body = body[room:]
        self.flush()
        return body

    def send(self, stream, body):
        while body := self.send_what_fits(stream, body):
            self.read()
        self.h2.end_stream(stream)
        self.flush()

    def read(self):
        assert not self.is_closed, "the server has closed the connection"
        data = self.socket.recv(1 << 20)
        self.is_closed = not data
        for event in self.h2.receive_data(data):
            self._note(event)
        if self.goodbye is None and not self.is_closed:
            self.flush()

    def frames(self):
        """Below the h2 library, which takes any GOAWAY for the end."""
        with self.socket.makefile("rb") as source:
            while header := source.read(9):
                frame, length = Frame.parse_frame_header(memoryview(header))
                frame.parse_body(memoryview(source.read(length)))
                yield frame

    def _note(self, event):
        match event:
            case h2.events.InformationalResponseReceived():
                self.answers[event.stream_id].continued = True
            case h2.events.ResponseReceived():
                self.answers[event.stream_id].headers = dict(event.headers)
            case h2.events.DataReceived():
                self.answers[event.stream_id].body += event.data
                if self.opens_windows:
                    self.h2.acknowledge_received_data(len(event.data), event.stream_id)
            case h2.events.StreamEnded():
                self.answers[event.stream_id].ended = True
            case h2.events.StreamReset():
                self.answers[event.stream_id].reset = event.error_code
            case h2.events.ConnectionTerminated():
                self.goodbye = event.error_code

    def until(self, condition):
        while not condition():
            self.read()

    def answer(self, stream):
        answer = self.answers[stream]
        self.until(lambda: answer.ended or answer.reset is not None)
        return answer

    def call(self, method, path, *headers, body=None):
        stream = self.ask(method, path, *headers, end=body is None)
        if body is not None:
            self.send(stream, body)
        return self.answer(stream)

    def await_goodbye(self):
        self.until(lambda: self.goodbye is not None)
        return self.goodbye
