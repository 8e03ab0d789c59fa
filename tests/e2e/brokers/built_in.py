"""The built-in queue, whose broker is the API server."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

from harness import unique, wait_until


class BuiltInQueue:
    """Does what a Broker does, on a Workbench's server."""

    type = "queue"

    def __init__(self, workbench):
        self.workbench, self.server = workbench, workbench.server

    def create(self, topic):
        """Topics need no making."""

    def config(self, topic):
        return [f"topic={topic}"]

    def publish(self, topic, bodies):
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda body: self._publish_one(topic, body), bodies))

    def _publish_one(self, topic, body):
        headers = {"Idempotency-Key": unique("key")}

        def post():
            try:
                return self.server.api("POST", f"topics/{topic}/events", body, headers=headers)
            except (OSError, HTTPException):
                return None

        reply = wait_until(post, 30, "the API")
        assert reply.status == 202, reply

    def listen(self, topic):
        function = self.workbench.function(None, "--concurrency", 8)
        self.workbench.trigger(self.type, self.config(topic), function, retries=50, backoff="10ms")
        return function.bodies

    def is_running(self):
        return True

    def stop(self):
        """The supervisor would replace a dead one at once."""
        os.kill(self.server.role_pid("controller"), signal.SIGSTOP)

    def start(self):
        self.server.kill_role("controller")

    restart = start
