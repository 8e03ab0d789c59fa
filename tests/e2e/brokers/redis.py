"""redis-server, writing each change to its log before it answers, so that SIGKILL loses nothing."""

from contextlib import suppress

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from brokers.base import Broker


class Redis(Broker):
    """Its topics are streams."""

    type = "redis"

    def __init__(self, *options, password=None):
        super().__init__()
        self.options = [*options, *(["--requirepass", password] if password else [])]
        self.password = password
        self.client = self.connect()

    def connect(self, database=0):
        client = redis.Redis(
            "127.0.0.1",
            self.port,
            database,
            self.password,
            protocol=2,
            socket_timeout=30,
            retry=Retry(NoBackoff(), 1),
        )
        return self.clients.enter_context(client)

    def command(self):
        durable = ["--appendonly", "yes", "--appendfsync", "always", "--save", ""]
        return ["redis-server", "--bind", "127.0.0.1", "--port", self.port, *durable, *self.options]

    def is_ready(self):
        with suppress(redis.ConnectionError):
            return self.client.ping()
        return False

    def create(self, topic):
        """The first entry makes it."""

    def config(self, topic):
        return [f"server={self.address}", f"topic={topic}"]

    def publish(self, topic, bodies):
        with self.client.pipeline(transaction=False) as pipeline:
            for body in bodies:
                pipeline.xadd(topic, {"body": body})
            pipeline.execute()

    def listen(self, topic):
        return lambda: [fields[b"body"] for _, fields in self.client.xrange(topic)]


class RedisLists(Redis):
    def config(self, topic):
        return [*super().config(topic), "mode=list"]

    def publish(self, topic, bodies):
        self.client.rpush(topic, *bodies)

    def listen(self, topic):
        return lambda: self.client.lrange(topic, 0, -1)
