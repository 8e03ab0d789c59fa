"""Builds as Jobs."""

import pytest

import lab
from api_support import write
from build_support import Project, define_runtime, make_wheel
from file_server import FileServer
from harness import REPOSITORY, unique, wait_until

HOLD = 'echo "at the gate"; sleep 300\n'
TOKEN = "a-t0ken-that-must-not-leave"


def shell_project(cluster, pod=None, **build):
    runtime = unique("rt")
    define_runtime(cluster, runtime, **build)
    if pod:
        write(
            cluster, "PATCH", f"/v1/namespaces/default/runtimes/{runtime}", {"spec": {"pod": pod}}
        )
    return Project(cluster, runtime=runtime)


def jobs_of(cluster, name):
    jobs = f"/apis/batch/v1/namespaces/{cluster.release.function_namespace}/jobs"
    return lab.api("GET", f"{jobs}?labelSelector=kaon/function={name}")["items"]


def pods_of(cluster, name):
    return cluster.release.function_pods(f"kaon/part=build,kaon/function={name}")


def await_removal(cluster, name):
    wait_until(lambda: not jobs_of(cluster, name) + pods_of(cluster, name), 20, "the Job to go")


def await_line(project, text):
    wait_until(lambda: any(text in line for line in project.log()), 30, f"{text!r} in the log")


def test_a_c_function_is_compiled_and_its_job_removed(cluster):
    source = next((REPOSITORY / "runtimes/c/starter").glob("*.c")).read_text()
    name = cluster.deploy(source, file="main.c")
    assert cluster.get(f"/{name}?name=pod").json() == {"hello": "pod"}
    await_removal(cluster, name)


def test_python_downloads_a_wheel_and_an_edit_reuses_the_layer(cluster):
    wheel = "inhouse-1.0-py3-none-any.whl"
    name = unique()

    def deploy(suffix):
        code = (
            f"import inhouse\ndef handler(event, context):\n    return inhouse.ANSWER + {suffix!r}"
        )
        files = {"main.py": code, "requirements.txt": f"--no-index\n{index.url}/{wheel}\n"}
        cluster.deploy(files, name=name)
        assert cluster.get(f"/{name}").text == f"from the private index{suffix}"
        return cluster.cli("logs", name, "--build").stdout

    with FileServer({f"/{wheel}": make_wheel()}, cluster.host) as index:
        assert "Successfully installed inhouse-1.0" in deploy("")
    log = deploy(", again")
    assert "the dependencies are cached" in log
    assert "installing" not in log


def test_libraries_come_from_one_job_and_reach_every_pod(cluster):
    runtime = shell_project(cluster).runtime
    install = 'mkdir -p "$KAON_LIBRARIES/modules"; echo shared > "$KAON_LIBRARIES/modules/a"'
    style = {
        "links": {"/modules": "/kaon/libraries/stdio/modules"},
        "build": {"libraries": {"command": ["sh", "-ec", install]}},
    }
    patch = {"spec": {"byStyle": {"stdio": style}}}
    write(cluster, "PATCH", f"/v1/namespaces/default/runtimes/{runtime}", patch)
    for namespace, is_cached in (("default", False), (unique("ns"), True)):
        project = Project(cluster, namespace, runtime)
        assert project.deploy({})["libraries"]["cached"] == is_cached
        assert project.read("/modules/a") == "shared\n"


def test_steps_see_what_they_would_on_one_machine(cluster):
    project, secret = shell_project(cluster), unique("secret")
    cluster.cli("secret", "set", secret, f"TOKEN={TOKEN}")
    files = {
        "install.sh": 'mkdir -p "$KAON_DEPENDENCIES"; echo installed > "$KAON_DEPENDENCIES/lib"',
        "vendor/stale": "",
        "compile.sh": f"""
            echo "$TOKEN, $(cat /secrets/default/{secret}/TOKEN)" > /dev/stderr
            echo "$PWD $KAON_ROOT $HOME $KAON_CACHE $TMPDIR $KAON_RUNTIME $KAON_HANDLER"
            touch "$HOME/a" "$KAON_CACHE/a" "$TMPDIR/a" . && chmod +x compile.sh
            touch vendor/a 2>/dev/null || echo "the layer is read-only"
            cmp "$TEST_FOLDER/ca.crt" "$TEST_FILE" && cmp "$TEST_FILE" ~/.config/tool/settings &&
                echo "inherited $(ls -A "$TEST_FOLDER"), $(head -n 1 "$TEST_FILE")"
            [ -e "$TEST_ACCOUNT" ] || echo "no account"
            [ "$(id -u)" = 0 ] || echo "not root"
            (umask 077; cat vendor/lib > made)
        """,
    }
    project.deploy(files, "--build-secret", secret)
    assert project.log()[-6:] == [
        "***, ***",
        "/function /function /kaon/build/home /kaon/build/cache /tmp /kaon/runtime read.sh",
        "the layer is read-only",
        "inherited ca.crt, -----BEGIN CERTIFICATE-----",
        "no account",
        "not root",
    ]
    assert project.read("made") == project.read("vendor/lib") == "installed\n"


def test_a_running_build_shows_its_lines_and_can_be_superseded_and_cancelled(cluster):
    project = shell_project(cluster).submit({"compile.sh": HOLD}, "--build-memory", "128Mi")
    project.await_gate()
    assert project.build()["phase"] == "Running"

    ((first,), (pod,)) = jobs_of(cluster, project.name), pods_of(cluster, project.name)
    assert first["metadata"]["ownerReferences"][0]["kind"] == "ConfigMap"
    assert pod["metadata"]["labels"]["kaon/network"] in ("host", "private")
    assert pod["spec"]["automountServiceAccountToken"] is False
    assert pod["spec"]["containers"][1]["resources"]["limits"]["memory"] in ("128Mi", "134217728")

    def is_replaced():
        names = [job["metadata"]["name"] for job in jobs_of(cluster, project.name)]
        return names and first["metadata"]["name"] not in names

    project.submit({"compile.sh": f"{HOLD}# newer\n"})
    wait_until(is_replaced, 20, "the newer build's Job alone")
    project.cli("cancel", project.name)
    project.await_phase("Cancelled")
    await_removal(cluster, project.name)


def test_each_failure_names_its_cause(cluster):
    secret = unique("secret")
    cluster.cli("secret", "set", secret, f"TOKEN={TOKEN}")
    tools = [{"program": "absent-but-optional", "optional": True}, {"program": "frobnicate"}]
    failures = {
        "its command exited with status 3\nthe last words": shell_project(cluster).submit(
            {"compile.sh": "echo the last words; exit 3"}
        ),
        "it ran out of its 32Mi of memory": shell_project(cluster).submit(
            {"compile.sh": "head -c 200M /dev/zero | tail"}, "--build-memory", "32Mi"
        ),
        "needs frobnicate, which is not in its image": shell_project(cluster, tools=tools).submit(
            {"compile.sh": ""}
        ),
        "the key TOKEN of the secret": shell_project(cluster).submit(
            {"compile.sh": 'echo "$TOKEN" > leak'}, "--build-secret", secret
        ),
    }
    for cause, project in failures.items():
        assert cause in project.await_phase("Failed")["message"]
        await_removal(cluster, project.name)


def test_a_missing_image_shows_while_the_build_waits(cluster):
    project = shell_project(cluster, {"imagePullPolicy": "Never"}, image="absent:1")
    project.submit({"compile.sh": ""})
    cause = "the image absent:1 cannot be pulled"
    await_line(project, cause)
    wait_until(lambda: cause in cluster.cli("status", project.name).stdout, 10, "kaon status")
    assert cause in cluster.cli("status").stdout


def test_a_pod_that_no_node_takes_times_out_with_the_reason(cluster):
    project = shell_project(cluster, {"nodeSelector": {"example.com/absent": "true"}})
    project.submit({"compile.sh": ""}, "--build-timeout", "3s")
    message = project.await_phase("Failed")["message"]
    assert "timeout of 3s: no node can take the pod" in message
    await_removal(cluster, project.name)


def test_an_evicted_pod_fails_its_build(cluster):
    project = shell_project(cluster).submit({"compile.sh": HOLD})
    project.await_gate()
    metadata = pods_of(cluster, project.name)[0]["metadata"]
    eviction = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": metadata["name"]},
    }
    lab.api(
        "POST", "/api/v1/namespaces/{namespace}/pods/{name}/eviction".format(**metadata), eviction
    )
    assert "EvictionByEvictionAPI" in project.await_phase("Failed")["message"]


@pytest.mark.disruptive
def test_a_successor_builds_again_and_still_knows_the_layer(cluster):
    project = shell_project(cluster)
    install = 'mkdir vendor; cp used vendor; echo used > "$KAON_INPUTS"'
    files = {"install.sh": install, "used": "1"}
    project.deploy(files)
    project.submit({**files, "compile.sh": HOLD})
    project.await_gate()

    # As a builder that was killed would leave it. One that is asked to stop deletes its own.
    (job,) = jobs_of(cluster, project.name)
    jobs = f"/apis/batch/v1/namespaces/{cluster.release.function_namespace}/jobs"
    template = {"spec": job["spec"]["template"]["spec"]}
    metadata = {"name": f"{project.name}-left", "labels": job["metadata"]["labels"]}
    spec = {"suspend": True, "template": template}
    lab.api(
        "POST", jobs, {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec}
    )

    cluster.delete_pod(cluster.release.pods("builder")[0])
    project.await_gate(times=2)
    assert project.build()["attempt"] == 2
    assert project.log().count("the dependencies are cached") == 2
    (new,) = jobs_of(cluster, project.name)
    assert new["metadata"]["labels"]["kaon/builder"] != job["metadata"]["labels"]["kaon/builder"]
