"""Apache Kafka in KRaft mode, from the jars that scripts/install-tools fetches."""

import secrets
import subprocess
from contextlib import closing

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from brokers.base import Broker, free_port, make_certificate
from harness import REPOSITORY, scaled, wait_until

JARS = REPOSITORY / "build/kafka"
QUICK_START = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData"]
PROTOCOLS = {
    "OPEN": "PLAINTEXT",
    "MUTUAL": "SSL",  # wants the certificate of the client
    "LOGIN": "SASL_SSL",
    "CONTROLLER": "PLAINTEXT",
}
PLAIN_LOGIN = "org.apache.kafka.common.security.plain.PlainLoginModule"
SCRAM_LOGIN = "org.apache.kafka.common.security.scram.ScramLoginModule"


class Kafka(Broker):
    type = "kafka"
    partitions = 8
    username = "alice"

    def __init__(self, jvm_flags=(*QUICK_START, "-Xmx256m")):
        super().__init__()
        assert JARS.is_dir(), "run `scripts/install-tools test`"
        self.java = ["java", *jvm_flags, "-cp", f"{JARS}/*"]
        self.java.append("-Dorg.slf4j.simpleLogger.defaultLogLevel=warn")
        self.addresses = {name: f"127.0.0.1:{free_port()}" for name in PROTOCOLS}
        self.addresses["OPEN"] = self.address
        self.password = secrets.token_hex(8)
        self.certificate, self.key = make_certificate(self.folder)
        self.client_certificate, self.client_key = make_certificate(self.folder, "client")
        self._format()

    def _format(self):
        identity = self.folder / "identity.pem"
        identity.write_text(self.key.read_text() + self.certificate.read_text())
        properties = {**self._network_properties(identity), **self._small_properties()}
        lines = [f"{name}={value}\n" for name, value in properties.items()]
        (self.folder / "server.properties").write_text("".join(lines))

        command = [*self.java, "kafka.tools.StorageTool", "format", "--config", "server.properties"]
        command += ["--cluster-id", "kaon0000000000000000AA"]
        command += ["--add-scram", f"SCRAM-SHA-512=[name={self.username},password={self.password}]"]
        subprocess.run(command, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def _network_properties(self, identity):
        listeners = [f"{name}://{address}" for name, address in self.addresses.items()]
        login = "listener.name.login"
        user = f'user_{self.username}="{self.password}"'
        return {
            "process.roles": "broker,controller",
            "node.id": 1,
            "controller.quorum.voters": f"1@{self.addresses['CONTROLLER']}",
            "controller.listener.names": "CONTROLLER",
            "inter.broker.listener.name": "OPEN",
            "listeners": ",".join(listeners),
            "advertised.listeners": ",".join(listeners[:-1]),
            "listener.security.protocol.map": ",".join(map(":".join, PROTOCOLS.items())),
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": identity,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self.client_certificate,
            "listener.name.mutual.ssl.client.auth": "required",
            "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-512",
            f"{login}.plain.sasl.jaas.config": f"{PLAIN_LOGIN} required {user};",
            f"{login}.scram-sha-512.sasl.jaas.config": f"{SCRAM_LOGIN} required;",
        }

    def _small_properties(self):
        return {
            "log.dirs": self.folder / "data",
            "auto.create.topics.enable": "false",
            "offsets.topic.replication.factor": 1,
            "offsets.topic.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "transaction.state.log.num.partitions": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            # A broker that was killed may not register again until its old session has ended.
            "broker.session.timeout.ms": 3000,
            "broker.heartbeat.interval.ms": 300,
            "log.cleaner.enable": "false",
            "num.network.threads": 1,
            "num.io.threads": 2,
        }

    def command(self):
        return [*self.java, "kafka.Kafka", "server.properties"]

    def client_config(self, **more):
        quick = {"reconnect.backoff.max.ms": 200, "socket.nagle.disable": True, "log_level": 0}
        return {"bootstrap.servers": self.address, **quick, **more}

    def is_ready(self):
        try:
            return super().is_ready() and self.admin().list_topics(timeout=1).brokers
        except KafkaException:
            return False

    def admin(self):
        return AdminClient(self.client_config())

    def create(self, topic, partitions=None, **settings):
        admin = self.admin()
        new = NewTopic(topic, partitions or self.partitions, config=settings)
        admin.create_topics([new])[topic].result(scaled(30))
        wait_until(lambda: admin.list_topics(topic, 5).topics[topic].partitions, what=topic)

    def config(self, topic):
        return [f"brokers={self.address}", f"topic={topic}", f"sessionTimeout={scaled(2):g}s"]

    def publish(self, topic, bodies):
        records = (
            {"value": body, "partition": i % self.partitions} for i, body in enumerate(bodies)
        )
        self.produce(topic, records)

    def produce(self, topic, records, **config):
        """Each record is the keyword arguments of Producer.produce."""
        # With one request at a time, a retry keeps the order. Idempotence is slow to start.
        producer = Producer(self.client_config(**{"max.in.flight": 1}, **config))
        failures = []
        for record in records:
            while len(producer) > 50_000:
                producer.poll(0.01)
            producer.produce(topic, on_delivery=lambda error, _: failures.append(error), **record)
        assert producer.flush(scaled(60)) == 0
        assert not any(failures), next(filter(None, failures))

    def consumer(self, group, **more):
        config = {"group.id": group, "auto.offset.reset": "earliest", "enable.auto.commit": False}
        consumer = Consumer(self.client_config(**config, **{"fetch.wait.max.ms": 100}, **more))
        self.clients.callback(consumer.close)
        return consumer

    def follow(self, topic, **settings):
        """Makes a topic, and gives a function for its records so far."""
        self.create(topic, 1, **settings)
        consumer, records = self.consumer("listeners"), []
        consumer.assign([TopicPartition(topic, 0, OFFSET_BEGINNING)])

        def so_far():
            records.extend(r for r in consumer.consume(100_000, 0.15) if not r.error())
            return records

        return so_far

    def listen(self, topic):
        records = self.follow(topic)
        return lambda: [record.value() for record in records()]

    def committed(self, group, topic):
        """The sum of a group's offsets."""
        partitions = [TopicPartition(topic, number) for number in range(self.partitions)]
        with closing(Consumer(self.client_config(**{"group.id": group}))) as consumer:
            found = consumer.committed(partitions, scaled(30))
        return sum(max(partition.offset, 0) for partition in found)
