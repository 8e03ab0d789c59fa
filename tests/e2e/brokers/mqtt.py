"""Mosquitto, and Paho."""

import getpass
import queue
import subprocess
from contextlib import contextmanager

from paho.mqtt import client as paho
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties

from brokers.base import Broker, free_port, make_certificate
from harness import scaled, unique, wait_until

USERNAME, PASSWORD = "shop", "s3cret word"
LARGEST_MESSAGE = 2**20
NO_SUBSCRIBERS = 0x10

CONFIG = """
user {user}
persistence true
persistence_location {folder}/
max_queued_messages 0
max_packet_size {largest}
set_tcp_nodelay true
log_type all
allow_anonymous true
password_file {folder}/passwords

listener {port} 127.0.0.1

listener {tls_port} 127.0.0.1
certfile {folder}/server.crt
keyfile {folder}/server.key

listener {mutual_tls_port} 127.0.0.1
certfile {folder}/server.crt
keyfile {folder}/server.key
cafile {folder}/client.crt
require_certificate true
use_identity_as_username true
"""


def _properties(packet, **values):
    properties = Properties(packet)
    for name, value in values.items():
        setattr(properties, name, value)
    return properties


class Mosquitto(Broker):
    type = "mqtt"

    def __init__(self):
        super().__init__()
        self.tls_port, self.mutual_tls_port = free_port(), free_port()
        self.certificate, _ = make_certificate(self.folder)
        self.client_certificate, self.client_key = make_certificate(self.folder, "client")
        config = CONFIG.format(user=getpass.getuser(), largest=LARGEST_MESSAGE, **vars(self))
        (self.folder / "mosquitto.conf").write_text(config)
        command = ["mosquitto_passwd", "-c", "-b", self.folder / "passwords", USERNAME, PASSWORD]
        subprocess.run(command, check=True)

    def command(self):
        return ["/usr/sbin/mosquitto", "-c", self.folder / "mosquitto.conf"]

    def restart(self):
        """Mosquitto confirms a message before it saves it, under any settings."""
        self.stop()
        self.start()

    def create(self, topic):
        """A topic needs no making: the trigger's session is what keeps its messages."""

    def config(self, topic):
        return [f"server={self.address}", f"topic={topic}"]

    @contextmanager
    def _client(self, keeps_session=False, name=None, **callbacks):
        version = paho.CallbackAPIVersion.VERSION2
        client = paho.Client(version, name or unique(), protocol=paho.MQTTv5)
        for event, callback in callbacks.items():
            setattr(client, event, callback)
        client.reconnect_delay_set(0.05, 0.2)
        expiry = _properties(PacketTypes.CONNECT, SessionExpiryInterval=3600 * keeps_session)
        client.connect("127.0.0.1", self.port, clean_start=False, properties=expiry)
        client.loop_start()
        try:
            wait_until(client.is_connected, what="a connection to Mosquitto")
            yield client
        finally:
            client.disconnect()
            client.loop_stop()

    def publish(self, topic, bodies, retain=False, **properties):
        """Gives how many of them some session had subscribed to. Each has a ce-id."""
        reasons = queue.SimpleQueue()
        with self._client(on_publish=lambda *answer: reasons.put(answer[3].value)) as client:
            for body in bodies:
                fields = {"UserProperty": ("ce-id", unique("id")), **properties}
                client.publish(topic, body, 1, retain, _properties(PacketTypes.PUBLISH, **fields))
            answers = [reasons.get(timeout=scaled(30)) for _ in bodies]
        assert set(answers) <= {0, NO_SUBSCRIBERS}
        return answers.count(0)

    def leave_session(self, topic):
        """Gives the client id of a session that has subscribed to the topic."""
        name, grants = unique("client"), []
        with self._client(True, name, on_subscribe=lambda *grant: grants.append(grant)) as client:
            client.subscribe(topic, 1)
            wait_until(lambda: grants, what=f"a subscription to {topic}")
        return name

    def watch(self, topic):
        """Subscribes, and gives a list that grows with Paho's messages."""
        messages, grants = [], []
        callbacks = {
            "on_message": lambda *arguments: messages.append(arguments[-1]),
            "on_subscribe": lambda *arguments: grants.append(arguments),
        }
        self.clients.enter_context(self._client(True, **callbacks)).subscribe(topic, 1)
        wait_until(lambda: grants, what=f"a subscription to {topic}")
        return messages

    def listen(self, topic):
        messages = self.watch(topic)
        return lambda: [message.payload for message in messages]
