"""The kubernetes type under faults. tests/cluster has it against a real API server."""

import json

import pytest

from harness import wait_until
from mock_kubernetes import MockKubernetes, summaries
from trigger_support import Workbench


@pytest.fixture
def mock():
    with MockKubernetes() as made:
        yield made


def watch(workbench, mock, function, *config, **options):
    words = ["kind=ConfigMap", *config]
    return workbench.trigger("kubernetes", words, function, secret=mock.secret, **options)


def test_it_waits_out_a_429_and_lists_again_when_a_page_has_expired(workbench, mock):
    function = workbench.function()
    for name in "abc":
        mock.put(name, text="nul\0")
    mock.refusals.update({"discovery": 429, "continue": 410})
    watch(workbench, mock, function, "existing=true")
    mock.put("z")

    calls = function.wait_for(4)
    assert sorted(summaries(calls)) == ["added a", "added b", "added c", "added z"]
    assert mock.steps == ["discovery"] * 2 + ["list", "continue"] * 2 + ["watch"]
    listed = json.loads(next(call.body for call in calls if call.subject == "shop/a"))
    assert (listed["kind"], listed["data"]) == ("ConfigMap", {"text": "nul\0"})


def test_after_a_410_it_announces_the_difference_and_records_the_gap(workbench, mock):
    function = workbench.function()
    for name in ("same", "edited", "gone"):
        mock.put(name)
    trigger = watch(workbench, mock, function)
    trigger.patch(paused=True)
    trigger.wait_for_state("paused")
    mock.put("edited", step="1")
    mock.put("edited", step="2")
    mock.delete("gone")
    mock.put("new")
    mock.compact()
    trigger.patch(paused=False)

    calls = function.wait_for(3)
    assert sorted(summaries(calls)) == ["added new", "deleted gone", "modified edited"]
    assert {call.headers["ce-kind"] for call in calls} == {"ConfigMap"}
    trigger.wait_for_error(saying="objects were compared instead")
    assert [record["outcome"] for record in trigger.history()].count("missed") == 1


def test_a_full_queue_holds_the_watch_and_loses_nothing(start_server, mock):
    with Workbench(start_server({"maxQueue": "1Mi"})) as workbench:
        function = workbench.function()
        trigger = watch(workbench, mock, function)
        trigger.patch(functions=["absent"])
        trigger.wait_for_state("connected")
        for step in range(120):
            mock.put(f"big-{step % 3}", step=step, filler="x" * 100_000)
        trigger.wait_for_state("disconnected", saying="cannot queue events")

        trigger.patch(functions=[function.name])
        bodies = [json.loads(call.body) for call in function.wait_for(120)]
        steps = [body["data"]["step"] for body in bodies if body["metadata"]["name"] == "big-1"]
        assert steps == list(range(1, 120, 3))
        wait_until(lambda: mock.steps.count("watch") > 1, what="the watch to have been held")


def kubeconfig(user):
    context = {"name": "c", "context": {"cluster": "c", "user": "u"}}
    cluster = {"name": "c", "cluster": {"server": "http://127.0.0.1:1"}}
    lists = {"contexts": [context], "clusters": [cluster], "users": [{"name": "u", "user": user}]}
    return {"kubeconfig": json.dumps({"current-context": "c", **lists})}


def test_a_secret_cannot_name_the_servers_files_or_sockets(workbench, mock, tmp_path):
    function = workbench.function()
    file = tmp_path / "token"
    file.write_text("not-for-users")
    for secret, reason in [
        (None, "needs a secret with a kubeconfig"),
        (kubeconfig({"tokenFile": str(file)}), "tokenFile names a file"),
        (kubeconfig({"exec": {"command": "true"}}), "`exec` is not supported"),
        ({**mock.secret, "tls.key": file}, "tls.key is not PEM"),
        ({**mock.secret, "token": "a\r\nb: c"}, "control character"),
        ({"server": f"unix:{tmp_path}/socket"}, "must be a URL"),
    ]:
        trigger = workbench.trigger("kubernetes", ["kind=po"], function, secret=secret, state=None)
        trigger.wait_for_state("disconnected", saying=reason)
    assert not mock.steps
