"""`kaon runtime test`: every built-in runtime passes it, and faulty ones do not."""

import json
import signal
import subprocess

import pytest

from harness import CLUSTER, REPOSITORY, scaled, unique, wait_until
from manual import files_in

BUILT_IN = sorted(path.parent.name for path in REPOSITORY.glob("runtimes/*/runtime.yaml"))
BUILT_IN.remove("image")  # It runs no code of ours.
COMPILED = {"c", "go", "java", "server"}
NOT_OFFERED = {
    "c": set(),
    "python": set(),
    "ruby": set(),
    "server": {"forks", "request-ids"},
}


def run_suite(server, *args):
    """The checks' details by result and name, from a namespace that must be left empty."""
    result = server.cli("runtime", "test", *args, "-o", "json", check=False, timeout=280)
    assert result.stdout, result.stderr
    report = json.loads(result.stdout)
    assert result.returncode == (0 if report["passed"] else 1)
    outcome = {"passed": {}, "failed": {}, "not offered": {}, "skipped": {}}
    for check in report["checks"]:
        outcome[check["result"]][check["name"]] = check["detail"]
    return outcome


def functions_in(server, namespace):
    return server.read(f"/v1/namespaces/{namespace}/functions")["items"]


def add_perl(server, *changes):
    """Adds the manual's runtime, with each (old, new) made in it, to a new namespace."""
    files, namespace = files_in("new-runtime.md"), unique("ns")
    if CLUSTER:
        changes = (*changes, ("perl:5-slim", server.release.image("perl")))
    for old, new in changes:
        [name] = [name for name, text in files.items() if old in text]
        files[name] = files[name].replace(old, new)
    server.cli("apply", "-f", server.write(files) / "perl.yaml", "-n", namespace)
    return namespace


@pytest.mark.parametrize(
    "runtime",
    [pytest.param(name, marks=[pytest.mark.toolchain] * (name in COMPILED)) for name in BUILT_IN],
)
def test_a_built_in_runtime_keeps_the_contract(server, runtime):
    namespace = unique("ns")
    outcome = run_suite(server, runtime, "-n", namespace)
    assert outcome["failed"] == {}
    assert set(outcome["not offered"]) == NOT_OFFERED.get(runtime, {"forks"})
    assert functions_in(server, namespace) == []


def test_each_fault_fails_its_own_check(server):
    faults = {
        "event": ("tr/+/ /r", "$_"),
        "binary-body": ("body => $body,", r"body => $body =~ s/^\xef\xbb\xbf//r,"),
        "chunked-body": ("+ 2) // last, 0, $size)", "+ 2) // last, 0, $size + 2)"),
        "status": ('$head .= "$name', '$head .= "x$name'),
        "stream": ("'no streams', 501", r'"1\n2\n"'),
        "call": ("'no context.call', 501", "'pong'"),
        "request-ids": ("my $id =", "my $id = reverse"),
        "failure": (", 'kaon-failure' => 'handler'", ""),
        "missing-handler": ("Function->can($function)", "Function->can('handler')"),
    }
    namespace = add_perl(server, *faults.values())
    failed = run_suite(server, "perl", "-n", namespace)["failed"]
    failed.pop("large-body", None)  # Whether that one comes in chunks too is up to the router.
    assert set(failed) == set(faults)
    assert 'query is "café+& tea", not "café & tea"' in failed["event"]
    assert functions_in(server, namespace) == []


def test_a_refusal_of_head_and_a_false_claim_to_fork_are_noticed(server):
    namespace = add_perl(
        server,
        (r"/^(\S+) ([^?", "/^(GET|PUT|POST) ([^?"),
        ("    package: perl", "    forks: true\n    package: perl"),
        ("(type => 'loaded')", "(type => 'loaded', unforkable => 'never learned')"),
    )
    failed = run_suite(server, "perl", "-n", namespace)["failed"]
    assert set(failed) == {"head", "forks"}, failed
    assert "never learned" in failed["forks"]


def test_a_runtime_that_ends_after_a_few_calls_is_noticed(server):
    namespace = add_perl(
        server, ("    my $id =", "    exit 0 if ++(state $calls) == 15;\n    my $id =")
    )
    assert "keep-alive" in run_suite(server, "perl", "-n", namespace)["failed"]


def test_a_probe_that_does_not_load_ends_the_suite(server):
    namespace = unique("ns")
    probe = server.write({"main.py": "import no_such_module\n"})
    outcome = run_suite(server, "python", probe, "-n", namespace)
    assert "no_such_module" in outcome["failed"]["load"]
    assert outcome["passed"] == {} != outcome["skipped"]
    assert functions_in(server, namespace) == []


def test_a_runtime_without_a_probe_asks_for_one(server):
    namespace = add_perl(server, ("      conformance.pl: {path: conformance.pl}\n", ""))
    result = server.cli("runtime", "test", "perl", "-n", namespace, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "comes with no probe" in result.stderr


def test_an_interrupted_suite_takes_its_probe_away(server):
    namespace = unique("ns")
    probe = server.write({"main.py": "import time\ntime.sleep(50)\n"})
    words = ("runtime", "test", "python", probe, "-n", namespace)
    with server.spawn(*words, stderr=subprocess.PIPE) as suite:
        wait_until(lambda: functions_in(server, namespace))
        suite.send_signal(signal.SIGINT)
        assert suite.communicate(timeout=scaled(20)) == ("", "kaon: interrupted\n")
    assert suite.returncode == 1
    assert functions_in(server, namespace) == []


def test_with_no_server_it_starts_one_and_leaves_nothing(server, tmp_path):
    env = {"KAON_DATA": str(tmp_path / "absent"), "TMPDIR": str(tmp_path)}
    lines = server.cli("runtime", "test", "python", env=env).stdout.splitlines()
    assert {line.split()[0] for line in lines[:-1]} == {"passed"}
    assert lines[-1] == f"The runtime python keeps the contract: {len(lines) - 1} checks passed."
    assert list(tmp_path.iterdir()) == []
