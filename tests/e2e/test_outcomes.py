"""What the controller notes in revisions. The test plays the executor, to choose the order."""

import pytest

from api_support import function, new_space, write
from controllers import Controller


@pytest.fixture(scope="module")
def controller(tmp_path_factory):
    started = Controller(tmp_path_factory.mktemp("outcomes"), "sqlite:store.db", "sqlite:queue.db")
    try:
        yield started.await_ready()
    finally:
        started.end()


class Releases:
    def __init__(self, controller):
        self.controller, self.space = controller, new_space()

    def deploy(self, memory):
        return write(self.controller, "PUT", f"{self.space}/functions/f", function(memory=memory))

    def report(self, deployed, failure=None):
        revision = deployed["status"]["latestRevision"]
        ready = {"type": "Ready", "status": "True", "reason": "Loaded"}
        status = {"observedGeneration": deployed["metadata"]["generation"], "conditions": [ready]}
        if failure:
            ready |= {"status": "False", "reason": "LoadFailed", "message": failure}
        else:
            status["readyRevision"] = revision
        body = {"metadata": deployed["metadata"], "revision": revision, "status": status}
        reply = self.controller.as_role("PATCH", f"{self.space}/functions/f/status", body)
        assert reply.status == 200, reply

    def outcome(self, number):
        status = self.controller.read(f"{self.space}/revisions/f@{number}")["status"]
        return "servedAt" in status, status.get("loadFailure", {}).get("message")


def test_a_report_that_comes_after_the_next_deploy_is_noted_in_its_own_revision(controller):
    releases = Releases(controller)
    first, second = releases.deploy("64Mi"), releases.deploy("65Mi")
    releases.report(first)
    third = releases.deploy("66Mi")
    releases.report(second, "no such module")
    releases.deploy("67Mi")
    assert [releases.outcome(number) for number in (1, 2, 3, 4)] == [
        (True, None),
        (False, "no such module"),
        (False, None),
        (False, None),
    ]

    releases.report(third, "out of memory")
    assert releases.outcome(3) == (False, "out of memory")
    releases.report(third)
    assert releases.outcome(3) == (True, None)
    assert releases.outcome(2) == (False, "no such module")
