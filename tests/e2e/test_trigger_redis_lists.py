"""The redis trigger on lists, against redis-server."""

import pytest

from brokers.redis import RedisLists
from harness import unique, wait_until
from queue_contract import Gate, QueueContract
from trigger_support import Answer, numbered


@pytest.fixture(scope="module")
def broker():
    with RedisLists() as server:
        yield server


@pytest.fixture
def topic():
    return unique("list")


@pytest.fixture
def subscribe(workbench, broker, topic):
    def make(function, *config, **rest):
        return workbench.trigger("redis", [*broker.config(topic), *config], function, **rest)

    return make


class TestContract(QueueContract):
    pass


@pytest.mark.parametrize(("end", "push"), [("left", "rpush"), ("right", "lpush")])
def test_elements_come_in_order_and_leave_nothing(workbench, broker, topic, subscribe, end, push):
    function = workbench.function(lambda call: Answer(str(call.number)))
    trigger = subscribe(function, f"from={end}", concurrency=1, replyTopic=f"{topic}.out")
    getattr(broker.client, push)(topic, *numbered(range(40)))

    wait_until(lambda: broker.client.llen(f"{topic}.out") == 40, 30)
    trigger.wait_for_lag(0)
    assert function.numbers() == list(range(40))
    replies = broker.client.lrange(f"{topic}.out", 0, -1)
    assert replies == numbered(range(40) if end == "left" else reversed(range(40)))
    assert not broker.client.exists(topic, f"{topic}:kaon:processing")
    wait_until(lambda: broker.client.xlen(f"{topic}:kaon:taken") == 0)


def test_a_processing_list_left_by_a_crash_comes_first(workbench, broker, topic, subscribe):
    broker.client.rpush(f"{topic}:kaon:processing", "0")
    broker.publish(topic, numbered([1, 2]))
    function = workbench.function()
    subscribe(function, concurrency=1)
    assert [call.number for call in function.wait_for(3)] == [0, 1, 2]


def test_the_next_trigger_gets_what_a_deleted_one_had_taken(workbench, broker, topic, subscribe):
    first = subscribe(workbench.function(lambda call: Answer(status=500)), backoff="1m")
    broker.publish(topic, numbered(range(10)))
    wait_until(lambda: not broker.client.llen(topic))
    first.delete()

    function = workbench.function()
    subscribe(function, "reclaimAfter=1s")
    function.wait_for_numbers(range(10))


def test_a_backlog_stays_in_the_list(workbench, broker, topic, subscribe):
    gate = Gate()
    trigger = subscribe(workbench.function(gate), concurrency=1)
    broker.publish(topic, numbered(range(600)))
    trigger.wait_for_lag(600)
    assert broker.client.llen(topic) >= 600 - 256
    gate.open()
    trigger.wait_for_lag(0)


def test_a_full_server_is_drained(workbench, broker, topic, subscribe):
    gate = Gate()
    function = workbench.function(gate)
    subscribe(function, concurrency=2)
    broker.publish(topic, numbered(range(400)))
    function.wait_for(1)
    broker.client.config_set("maxmemory", 1)
    try:
        gate.open()
        function.wait_for_numbers(range(400))
    finally:
        broker.client.config_set("maxmemory", 0)


def test_a_key_of_another_type_is_named(workbench, broker, topic, subscribe):
    broker.client.xadd(topic, {"body": "entry"})
    trigger = subscribe(workbench.function(), state=None)
    trigger.wait_for_state("disconnected", saying=f"{topic} is not a list")
