"""The kubernetes type against the lab's API server: from one machine, and from the chart."""

import json
import os
import signal

import pytest

import lab
from harness import Server, unique, wait_until
from mock_kubernetes import summaries
from trigger_support import Workbench


class ConfigMaps:
    """Those of one test, which share a label."""

    path = "/api/v1/namespaces/default/configmaps"

    def __init__(self):
        self.label = unique("watched")
        self.config = ["kind=configmaps", "namespace=default", f"labelSelector={self.label}"]

    def create(self, name):
        metadata = {"name": f"{self.label}.{name}", "labels": {self.label: ""}}
        return lab.api("POST", self.path, {"metadata": metadata})

    def edit(self, name, **data):
        lab.api("PATCH", f"{self.path}/{self.label}.{name}", {"data": data})

    def delete(self, name):
        lab.api("DELETE", f"{self.path}/{self.label}.{name}")

    def heard_by(self, function, count):
        return [line.replace(f"{self.label}.", "") for line in summaries(function.wait_for(count))]


@pytest.fixture
def maps():
    made = ConfigMaps()
    yield made
    lab.api("DELETE", f"{made.path}?labelSelector={made.label}")


@pytest.fixture
def workbench():
    """On one machine, where a controller can be killed at a chosen moment."""
    server = Server()
    try:
        with Workbench(server.start()) as made:
            yield made
        server.check()
    finally:
        server.close()


@pytest.fixture(scope="module")
def admin():
    return {"kubeconfig": lab.run("kubectl", "config", "view", "--minify", "--flatten").stdout}


def test_no_change_is_lost_or_repeated_when_the_controller_is_killed(workbench, maps, admin):
    function = workbench.function()
    maps.create("old")
    workbench.trigger("kubernetes", maps.config, function, secret=admin)
    made = maps.create("a")["metadata"]
    call = function.wait_for(1)[0]
    assert (call.type, call.subject) == ("kaon.kubernetes.added", f"default/{made['name']}")
    assert call.id == f"{made['uid']}-{made['resourceVersion']}"
    assert call.headers["ce-change"] == call.headers["ce-type"].rpartition(".")[2].upper()
    assert (call.headers["ce-kind"], call.headers["ce-apiversion"]) == ("ConfigMap", "v1")

    os.kill(workbench.server.role_pid("trigger-kubernetes"), signal.SIGSTOP)
    maps.edit("a", step="1")
    maps.edit("a", step="nul\0")
    maps.delete("a")
    workbench.server.kill_role("trigger-kubernetes")
    assert maps.heard_by(function, 4) == ["added a", "modified a", "modified a", "deleted a"]
    assert json.loads(function.calls[2].body)["data"] == {"step": "nul\0"}


def test_a_custom_resource_is_watched_once_it_is_defined(workbench, admin):
    function, group = workbench.function(), f"{unique('g')}.example.com"
    config = [f"apiVersion={group}/v1", "kind=Widget", "events=added", "existing=true"]
    trigger = workbench.trigger("kubernetes", config, function, secret=admin, state=None)
    trigger.wait_for_state("disconnected", saying=f"no apiVersion {group}/v1")

    schema = {"openAPIV3Schema": {"type": "object"}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema}
    names = {"plural": "widgets", "kind": "Widget"}
    spec = {"group": group, "scope": "Cluster", "names": names, "versions": [version]}
    definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    lab.api("POST", definitions, {"metadata": {"name": f"widgets.{group}"}, "spec": spec})
    workbench.callback(lab.api, "DELETE", f"{definitions}/widgets.{group}")

    widget = {"apiVersion": f"{group}/v1", "kind": "Widget", "metadata": {"name": "w"}}
    wait_until(lambda: lab.api("POST", f"/apis/{group}/v1/widgets", widget))
    assert summaries(function.wait_for(1)) == ["added w"]


def test_a_watch_that_the_chart_does_not_grant_shows_in_status(cluster):
    name = unique("denied")
    cluster.cli("trigger", "set", name, "--type", "kubernetes", "--function", "any", "kind=Secret")
    assert 'cannot list resource "secrets"' in cluster.cli("status", name).stdout


@pytest.mark.disruptive
def test_the_charts_controller_resumes_in_a_new_pod(cluster, maps):
    with Workbench(cluster) as workbench:
        function = workbench.function()
        workbench.trigger("kubernetes", maps.config, function)
        maps.create("a")
        function.wait_for(1)

        for component in ("trigger-kubernetes", "trigger-queue"):
            cluster.delete_pod(*cluster.release.pods(component))
        maps.edit("a", step="1")
        maps.delete("a")
        wait_until(lambda: "deleted a" in maps.heard_by(function, 3), 30)
        # The call that was running may be made again.
        assert len({call.id for call in function.calls}) == 3
        assert {call.attempt for call in function.calls} == {1}
    cluster.release.wait_until_ready()
