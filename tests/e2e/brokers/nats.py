"""nats-server with JetStream. Each topic is a subject with a stream of the same name."""

import asyncio
import shutil
import threading

import nats
from nats.js.api import ConsumerConfig, DeliverPolicy

from brokers.base import Broker, free_port
from harness import request, scaled

PROGRAM = shutil.which("nats-server") or "/usr/sbin/nats-server"


class Nats(Broker):
    type = "nats"

    def __init__(self, settings="", jetstream=True, host="127.0.0.1"):
        """settings go in the server's configuration file."""
        super().__init__()
        self.address = f"{host}:{self.port}"
        storage = f'jetstream {{store_dir: "{self.folder}"}}' if jetstream else ""
        self._monitor = f"127.0.0.1:{free_port()}"
        lines = [f"listen: {self.address}", f"http: {self._monitor}", storage, settings]
        (self.folder / "nats.conf").write_text("\n".join(lines) + "\n")
        self._client = None
        (self.folder / "broker.log").touch()
        self._loop = asyncio.new_event_loop()
        thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        thread.start()
        self.clients.callback(self._loop.close)
        self.clients.callback(thread.join)
        self.clients.callback(self._loop.call_soon_threadsafe, self._loop.stop)
        self.clients.callback(self._hang_up)

    def command(self):
        return [PROGRAM, "-c", "nats.conf"]

    def is_ready(self):
        return "Server is ready" in self.log()[self._logged_before :]

    def start(self):
        self._hang_up()
        self._logged_before = len(self.log())
        super().start()

    # The client is asynchronous, and lives on a thread.

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(scaled(60))

    @property
    def client(self):
        if not self._client:
            self._client = self.run(nats.connect(self.address, allow_reconnect=False))
        return self._client

    @property
    def jetstream(self):
        return self.client.jetstream(timeout=scaled(20))

    def _hang_up(self):
        client, self._client = self._client, None
        if client:
            self.run(asyncio.wait_for(client.close(), scaled(10)))

    # Streams

    def create(self, topic, *subjects, **settings):
        subjects = list(subjects or [topic])
        self.run(self.jetstream.add_stream(name=topic, subjects=subjects, **settings))

    def config(self, topic):
        return [f"servers={self.address}", f"topic={topic}", "ackWait=2s"]

    def publish(self, topic, bodies, headers=None):
        jetstream = self.jetstream

        async def publish_all():
            sent = [jetstream.publish(topic, body, scaled(20), headers=headers) for body in bodies]
            await asyncio.gather(*sent)

        self.run(publish_all())

    def read(self, stream, messages):
        """Extends the list with the stream's later messages."""
        jetstream = self.jetstream

        async def read_on():
            stored = (await jetstream.stream_info(stream)).state.messages
            if stored > len(messages):
                start = DeliverPolicy.BY_START_SEQUENCE
                config = ConsumerConfig(
                    deliver_policy=start, opt_start_seq=len(messages) + 1, ack_policy="none"
                )
                reader = await jetstream.subscribe(stream, stream=stream, config=config)
                while len(messages) < stored:
                    messages.append(await reader.next_msg(scaled(20)))
                await reader.unsubscribe()

        self.run(read_on())
        return messages

    def listen(self, topic):
        self.create(topic)
        messages = []
        return lambda: [message.data for message in self.read(topic, messages)]

    def consumers(self, stream):
        return self.run(self.jetstream.consumers_info(stream))

    # Core subjects

    def announce(self, subject, bodies, headers=None):
        client = self.client

        async def announce_all():
            for body in bodies:
                await client.publish(subject, body, headers=headers)
            await client.flush(scaled(20))

        self.run(announce_all())

    def subscribers(self, subject):
        reply = request(self._monitor, "GET", f"/subsz?subs=1&test={subject}")
        return len(reply.json().get("subscriptions_list", []))

    def overhear(self, subject):
        """Gives a list, which grows by each message."""
        heard = []

        async def hear(message):
            heard.append(message)

        self.run(self.client.subscribe(subject, cb=hear))
        self.run(self.client.flush())
        return heard
