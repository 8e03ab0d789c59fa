"""What the controller notes in revisions. The test plays the executor, to choose the order."""

import pytest

from api_support import function, new_space, refused, write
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


def test_a_status_holds_only_what_the_description_of_the_api_allows(controller):
    releases = Releases(controller)
    deployed = releases.deploy("64Mi")

    def report(status):
        body = {"metadata": deployed["metadata"], "status": status}
        return controller.as_role("PATCH", f"{releases.space}/functions/f/status", body)

    refused(report({"observedGeneration": []}), 422, "status.observedGeneration")
    refused(report({"conditions": [{"type": "Ready"}]}), 422, "status.conditions.0.status")
    refused(report({"canary": {"revision": 1, "phase": "Lost"}}), 422, "status.canary.phase")

    ready = {"type": "Ready", "status": "True"}
    assert report({"conditions": [ready | {"newer": 1}], "newer": 1}).status == 200
    stored = controller.read(f"{releases.space}/functions/f")["status"]
    assert stored == deployed["status"] | {"conditions": [ready]}


def test_so_does_the_status_of_a_build(controller):
    space = new_space()
    write(controller, "PUT", f"{space}/functions/f", function("int x;", runtime="c"))
    queued = controller.read(f"{space}/revisions/f@1")

    def report(build):
        body = {"metadata": queued["metadata"], "status": {"build": build}}
        return controller.as_role("PATCH", f"{space}/revisions/f@1/status", body)

    refused(report({"phase": "Done"}), 422, "status.build.phase")
    refused(report({"steps": None}), 422, "status.build.steps")
    refused(report({"phase": "Succeeded", "digest": "../x"}), 422, "status.build.digest")

    assert report({"phase": "Running", "newer": 1}).status == 200
    stored = controller.read(f"{space}/revisions/f@1")["status"]
    assert stored == {"build": queued["status"]["build"] | {"phase": "Running"}}
