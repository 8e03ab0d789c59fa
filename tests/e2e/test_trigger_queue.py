"""The built-in queue keeps the contract of every queue."""

import time

import pytest

from brokers.built_in import BuiltInQueue
from queue_contract import QueueContract, kill_platform


@pytest.fixture
def broker(workbench):
    return BuiltInQueue(workbench)


class TestContract(QueueContract):
    def publish_around_a_crash(self, server, broker, topic, bodies):
        """This broker goes down with the platform."""
        broker.publish(topic, bodies)
        kill_platform(server)

    def stay_away(self, trigger):
        """With the API away, there is no status to read."""
        time.sleep(self.absence)
