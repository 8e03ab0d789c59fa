"""RabbitMQ, with an epmd of its own, and pika."""

import json
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pika

from brokers.base import Broker, free_port, make_certificate
from harness import scaled, unique, wait_until

# Not the wrappers on PATH, which change to the system's user and folders.
PROGRAMS = Path("/usr/lib/rabbitmq/bin")
USERS = {"guest": "guest", "shop": "s3cret word", "client": "never used"}
LARGEST_MESSAGE = 2**20

# Erlang terms, which spare the start a second of translating rabbitmq.conf.
CONFIG = """
[{{rabbit, [
    {{tcp_listeners, [{{"127.0.0.1", {port}}}]}},
    {{ssl_listeners, [{{"127.0.0.1", {tls_port}}}]}},
    {{ssl_options, [{{certfile, "{folder}/server.crt"}}, {{keyfile, "{folder}/server.key"}},
                   {{cacertfile, "{folder}/client.crt"}}, {{verify, verify_peer}},
                   {{verify_fun, {{fun(_, {{bad_cert, selfsigned_peer}}, S) -> {{valid, S}};
                                     (_, {{bad_cert, _}} = Why, _) -> {{fail, Why}};
                                     (_, _, S) -> {{valid, S}} end, []}}}}]}},
    {{auth_mechanisms, ['PLAIN', 'EXTERNAL']}},
    {{ssl_cert_login_from, common_name}},
    {{max_message_size, {largest}}},
    {{load_definitions, "{folder}/definitions.json"}}]}},
 {{kernel, [{{inet_dist_use_interface, {{127, 0, 0, 1}}}}]}}].
"""


def _definitions():
    everything = {"configure": ".*", "write": ".*", "read": ".*"}
    grants = [("guest", "/"), ("guest", "shop"), ("shop", "shop"), ("client", "/")]
    return {
        "vhosts": [{"name": "/"}, {"name": "shop"}],
        "users": [{"name": name, "password": word, "tags": ""} for name, word in USERS.items()],
        "permissions": [{"user": user, "vhost": vhost, **everything} for user, vhost in grants],
    }


class RabbitMQ(Broker):
    type = "amqp"

    def __init__(self):
        super().__init__()
        self.tls_port, self.epmd_port = free_port(), free_port()
        self.certificate, _ = make_certificate(self.folder)
        self.client_certificate, self.client_key = make_certificate(self.folder, "client")
        self.epmd = None

        ports = {"port": self.port, "tls_port": self.tls_port}
        config = CONFIG.format(folder=self.folder, largest=LARGEST_MESSAGE, **ports)
        (self.folder / "advanced.config").write_text(config)
        (self.folder / "definitions.json").write_text(json.dumps(_definitions()))
        (self.folder / "plugins").write_text("[rabbitmq_auth_mechanism_ssl].")
        self.env.update(
            HOME=str(self.folder),
            ERL_EPMD_ADDRESS="127.0.0.1",
            ERL_EPMD_PORT=str(self.epmd_port),
            ERL_FLAGS="+S 1:1 +SDcpu 1:1 +SDio 2 +sbwt none +sbwtdcpu none +sbwtdio none",
            RUNNING_UNDER_SYSTEMD="true",  # has the script become the server, not its parent
            RABBITMQ_NODENAME="test@localhost",
            RABBITMQ_DIST_PORT=str(free_port()),
            RABBITMQ_SERVER_ERL_ARGS="+P 16384 +Q 4096",
            RABBITMQ_CONF_ENV_FILE=str(self.folder / "absent"),
            RABBITMQ_CONFIG_FILE=str(self.folder / "absent.conf"),
            RABBITMQ_ADVANCED_CONFIG_FILE=str(self.folder / "advanced.config"),
            RABBITMQ_ENABLED_PLUGINS_FILE=str(self.folder / "plugins"),
            RABBITMQ_MNESIA_BASE=str(self.folder / "data"),
            RABBITMQ_LOG_BASE=str(self.folder),
            RABBITMQ_LOGS="-",
        )

    def command(self):
        return [PROGRAMS / "rabbitmq-server"]

    def start(self):
        """Erlang would otherwise start an epmd that stays for ever."""
        if not self.epmd:
            self.epmd = subprocess.Popen(["epmd"], env=self.env, stderr=subprocess.DEVNULL)
            wait_until(self._epmd_listens, what="epmd")
        super().start()

    def _epmd_listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.epmd_port)) == 0

    def close(self):
        try:
            super().close()
        finally:
            if self.epmd:
                self.epmd.kill()
                self.epmd.wait()

    def control(self, *words):
        command = [PROGRAMS / "rabbitmqctl", *words]
        subprocess.run(command, env=self.env, check=True, capture_output=True, timeout=scaled(60))

    @contextmanager
    def channel(self, vhost="/"):
        parameters = pika.ConnectionParameters("127.0.0.1", self.port, vhost)
        with pika.BlockingConnection(parameters) as connection:
            yield connection.channel()

    def create(self, topic, **options):
        with self.channel() as channel:
            channel.queue_declare(topic, **{"durable": True, **options})

    def config(self, topic):
        return [f"server={self.address}", f"queue={topic}"]

    def publish(self, topic, bodies, exchange="", vhost="/", **properties):
        """A transaction is confirmed as a whole, which is far quicker."""
        with self.channel(vhost) as channel:
            channel.tx_select()
            for body in bodies:
                fields = {"delivery_mode": 2, "message_id": unique("id"), **properties}
                channel.basic_publish(exchange, topic, body, pika.BasicProperties(**fields))
            channel.tx_commit()

    def waiting(self, topic):
        """How many messages no consumer has."""
        with self.channel() as channel:
            return channel.queue_declare(topic, passive=True).method.message_count

    def take(self, topic):
        """Removes the messages that a queue has, and gives the properties and body of each."""
        with self.channel() as channel:
            count = channel.queue_declare(topic, passive=True).method.message_count
            return [channel.basic_get(topic, auto_ack=True)[1:] for _ in range(count)]

    def listen(self, topic):
        self.create(topic)
        bodies = []

        def so_far():
            bodies.extend(body for _, body in self.take(topic))
            return list(bodies)

        return so_far
