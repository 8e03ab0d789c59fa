"""kaon fission. Its functions are shell scripts, which need no libraries to be installed."""

import io
import json
import os
import shlex
import subprocess
import tarfile
import zipfile
from contextlib import contextmanager

import pytest
import yaml

from harness import BINARY, SANITIZER_REPORT, scaled, unique, wait_until, write_files

ECHO = """
    #!/bin/sh
    echo "heard $REQUEST_METHOD" >&2
    printf '%s %s %s %s' "$REQUEST_METHOD" "$REQUEST_URI" "$HTTP_TEAM" "$(cat)"
"""
ENVIRONMENT = "env create --name sh --image ghcr.io/fission/binary-env"


def saying(word):
    return f"#!/bin/sh\nprintf {word}\n"


class User:
    """Types Fission's commands in a folder, through a link by that name."""

    def __init__(self, folder, server=None):
        self.folder, self.server, self.namespace = folder, server, unique("ns")
        self.link = folder / "fission"
        self.link.symlink_to(BINARY)
        self.env = {**os.environ, "KAON_URL": "", "KAON_DATA": str(folder / "no-server")}
        if server:
            self.env = {**server.env, "FISSION_DEFAULT_NAMESPACE": self.namespace}

    def write(self, files):
        write_files(self.folder, files)

    def run(self, line, program=None):
        command = [*(program or [self.link]), *shlex.split(line)]
        options = {"cwd": self.folder, "env": self.env, "timeout": scaled(90)}
        result = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        assert not SANITIZER_REPORT.search(result.stderr), result.stderr
        return result

    def __call__(self, line):
        result = self.run(line)
        assert result.returncode == 0, f"{line}: {result.stdout}{result.stderr}"
        return result.stdout

    @contextmanager
    def running(self, line):
        """Gives the lines that a command prints, which end if it takes too long."""
        command = ["timeout", str(scaled(90)), self.link, *shlex.split(line)]
        options = {"cwd": self.folder, "env": self.env, "stderr": subprocess.STDOUT}
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
            try:
                yield process.stdout
            finally:
                process.terminate()

    def refused(self, line):
        result = self.run(line)
        assert result.returncode == 1, f"{line}: {result.stdout}{result.stderr}"
        return result.stderr

    def dry(self, line):
        return list(yaml.safe_load_all(self(f"{line} --dry")))

    def rows(self, line):
        heading, *rows = (row.split() for row in self(line).splitlines())
        return [dict(zip(heading, row, strict=True)) for row in rows]

    def names(self, noun):
        return [row.split()[0] for row in self(f"{noun} list").splitlines()[1:]]

    def native(self, path):
        return self.server.read(f"/v1/namespaces/{self.namespace}/{path}")

    def request(self, method, path):
        return self.server.request(method, f"/{self.namespace}{path}")


@pytest.fixture
def offline(tmp_path):
    user = User(tmp_path)
    user.write({"a.py": "", "lib/b.py": ""})
    return user


@pytest.fixture
def user(tmp_path, module_server):
    yield User(tmp_path, module_server)
    module_server.check()


# Reading a command line


def test_it_is_reached_by_a_link_or_by_its_name(offline):
    by_link = offline("fn create --help")
    assert "--entrypoint NAME" in by_link and "(also --src, --source)" in by_link
    for program in ([BINARY, "fission"], [BINARY, "fission", "help"]):
        assert offline.run("function create -h", program).stdout == by_link
    assert offline.run("fission", [BINARY, "help"]).stdout == offline("")


@pytest.mark.parametrize(
    "line",
    [
        "route create --name r --function f --prefix /p --method GET --method POST -n shop",
        "httptrigger create --name=r --function=f --prefix=p --method=get,post --namespace=shop",
        "-n shop ht --name r create --function f --prefix /p --method '\"GET\",POST'",
        "route create -nshop --name x --name r --function f --prefix /p --method GET,POST",
        "route create --fns shop --name r --function f --prefix /p --method GET,POST --spec=false",
    ],
)
def test_flags_are_read_as_go_reads_them(offline, line):
    (route,) = offline.dry(line)
    assert route["metadata"] == {"name": "r", "namespace": "shop"}
    assert route["spec"] == {
        "prefix": "/p",
        "methods": ["GET", "POST"],
        "functionref": {"type": "name", "name": "f"},
    }


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("fn create --name f --streaming", "the flag --streaming is not supported"),
        ("fn create --name f --entrypont x", "not supported; did you mean --entrypoint?"),
        ("fn logs --name f -fx", "the flag -x is not supported"),
        ("fn list --server http://example.com", "--server is not supported: $KAON_DATA"),
        ("canary create --name c", 'the command "canary" is not supported: move the weights'),
        ("fn craete", 'not supported; did you mean "create"?'),
        ("fn create hello", 'unexpected argument "hello"'),
        ("fn create --name", "--name needs a value"),
        ("fn create --dry --env e --code a.py", "--name is required"),
        ("fn create --dry --name ../f --env e --code a.py", "--name may hold only"),
        ("fn create --dry --name f --code a.py", "--env is required"),
        ("fn create --dry --name f --env e", "--code, --src or --deploy"),
        ("fn create --dry --name f --env e --src '*.go'", 'no file matches "*.go"'),
        ("fn create --dry --name f --env e --code a.py --minscale two", "a whole number"),
        ("fn create --dry --name f --env e --code a.py --executortype x", "poolmgr or newdeploy"),
        ("fn create --dry --name f --fns a --envns b", "both the namespaces a and b"),
        ("fn create --spec --name f --env e --code a.py", '"spec init"'),
        ("fn create --spec=maybe", "must be true or false"),
        ("route create --dry --function f", "--url or a --prefix"),
        ("route create --dry --function f --url /a --method FETCH", "not an HTTP method"),
        ("route create --dry --function f,g --url /a", "one --weight for each"),
        ("route create --dry --function f,g --weight 1,2 --url /a", "add up to 100, not 3"),
        ("mqt create --dry --function f --topic t --metadata x", "needs KEY=VALUE"),
        ("fn list", "no server is running"),
    ],
)
def test_what_cannot_be_done_is_an_error_that_says_so(offline, line, complaint):
    assert complaint in offline.refused(line)


# From flags to objects


def test_env_create(offline):
    (plain,) = offline.dry("env create --name e --image i")
    assert plain["spec"] == {"version": 3, "poolsize": 3, "runtime": {"image": "i"}}
    (built,) = offline.dry("environment create --name e --image i --builder b --keeparchive=false")
    assert built["spec"]["builder"] == {"image": "b", "command": "build"}
    assert built["spec"]["keeparchive"] is False
    (full,) = offline.dry(
        "env create --name e --image i --builder b --buildcmd make --poolsize 1 --version 2"
        " --maxmemory 128 --mincpu 40 --runtime-env A=1,B=x=y"
    )
    assert full["spec"] == {
        "version": 2,
        "poolsize": 1,
        "runtime": {
            "image": "i",
            "container": {"env": [{"name": "A", "value": "1"}, {"name": "B", "value": "x=y"}]},
        },
        "builder": {"image": "b", "command": "make"},
        "resources": {"limits": {"memory": "128Mi"}, "requests": {"cpu": "40m"}},
    }


def test_fn_create(offline):
    upload, package, function, route = offline.dry(
        "fn create --name f --env e --src a.py --src 'lib/*' --entrypoint a.run --buildcmd ./b.sh"
        " --url /f --method PUT --secret s1,s2 --configmap c --executortype newdeploy --minscale 2"
        " --fntimeout 5"
    )
    assert upload["include"] == ["a.py", "lib/*"]
    assert package["spec"] == {
        "environment": {"name": "e"},
        "buildcmd": "./b.sh",
        "source": {"type": "url", "url": f"archive://{upload['name']}"},
    }
    scaling = {"ExecutorType": "newdeploy", "MinScale": 2, "MaxScale": 2}
    assert function["spec"] == {
        "environment": {"name": "e"},
        "package": {"functionName": "a.run", "packageref": package["metadata"]},
        "secrets": [{"name": "s1"}, {"name": "s2"}],
        "configmaps": [{"name": "c"}],
        "functionTimeout": 5,
        "InvokeStrategy": {"StrategyType": "execution", "ExecutionStrategy": scaling},
    }
    assert (route["spec"]["relativeurl"], route["spec"]["methods"]) == ("/f", ["PUT"])


def test_pkg_create_takes_a_url(offline):
    (package,) = offline.dry(
        "pkg create --env e --deploy http://example.com/a.zip --deploychecksum ab"
    )
    assert package["spec"]["deployment"] == {
        "type": "url",
        "url": "http://example.com/a.zip",
        "checksum": {"type": "sha256", "sum": "ab"},
    }


def test_route_create(offline):
    (route,) = offline.dry(
        "route create --prefix /p --keepprefix --function f --weight 90 --function g --weight 10"
    )
    assert route["spec"] == {
        "prefix": "/p",
        "keepPrefix": True,
        "methods": ["GET"],
        "functionref": {"type": "function-weights", "functionweights": {"f": 90, "g": 10}},
    }


def test_tt_mqt_and_watch_create(offline):
    target = {"functionref": {"type": "name", "name": "f"}}
    for noun in ("tt", "timer", "timetrigger"):
        (timer,) = offline.dry(f"{noun} create --function f --cron '0 1,2 * * *'")
        assert timer["spec"] == {**target, "cron": "0 1,2 * * *"}

    (plain,) = offline.dry("mqt create --function f --topic in")
    usual = {"messageQueueType": "kafka", "mqtkind": "keda", "contentType": "application/json"}
    assert plain["spec"] == {**target, **usual, "topic": "in", "maxRetries": 0}
    (full,) = offline.dry(
        "mqt create --function f --topic in --mqtype redis --mqtkind fission --resptopic out"
        " --errortopic bad --maxretries 3 --contenttype text/plain"
        " --metadata hosts=a:1,b:2 --metadata group=g"
    )
    assert full["spec"] == {
        **target,
        "messageQueueType": "redis",
        "mqtkind": "fission",
        "contentType": "text/plain",
        "topic": "in",
        "respTopic": "out",
        "errorTopic": "bad",
        "maxRetries": 3,
        "metadata": {"hosts": "a:1,b:2", "group": "g"},
    }

    (watch,) = offline.dry("watch create --function f --type service --ns shop")
    assert watch["spec"] == {**target, "type": "service", "namespace": "shop"}


# On a server


def test_a_function_from_create_to_delete(user):
    user.write({"echo.sh": ECHO, "other.sh": saying("other")})
    assert "sh" in user.refused("env get --name sh")
    assert user(ENVIRONMENT) == "environment 'sh' created\n"
    assert user.rows("env get --name sh")[0]["IMAGE"] == "ghcr.io/fission/binary-env"
    assert "already exists" in user.refused(ENVIRONMENT)

    url = f"/{user.namespace}/echo"
    said = user(f"fn create --name echo --env sh --code echo.sh --fntimeout 70 --url {url}")
    assert said.splitlines()[1:] == [
        "function 'echo' created",
        f"route created: [GET] {url} -> echo",
    ]
    assert user.request("GET", "/echo").text == "GET /  "
    assert user.request("POST", "/echo").status == 405

    call = "fn test --name echo --method put -b @x -H 'Team: a, b' -q 'k=1 2' -q e --subpath s/t"
    assert user(call) == "PUT /s/t?k=1%202&e= a, b @x"
    assert user("fn test --name echo --body x") == "GET /  x"
    wait_until(lambda: "heard PUT" in user("fn logs --name echo").splitlines())
    with user.running("fn logs --name echo -f") as follower:
        user("fn test --name echo --method DELETE")
        assert "heard DELETE\n" in follower
    assert user("fn get --name echo") == (user.folder / "echo.sh").read_text()
    assert user.rows("fn list")[0].items() >= {"NAME": "echo", "ENV": "sh"}.items()
    assert user.rows("fn list -n elsewhere") == []

    # An update keeps what it does not name.
    user("fn update --name echo --code other.sh")
    (user.folder / "other.sh").unlink()
    user("fn update --name echo --maxmemory 200 --executortype newdeploy --maxscale 2")
    assert "warning" not in user.run("fn update --name echo --executortype poolmgr").stderr
    assert user("fn test --name echo") == "other"
    spec = json.loads(user("fn getmeta --name echo -o json"))["spec"]
    assert (spec["functionTimeout"], spec["resources"]["limits"]) == (70, {"memory": "200Mi"})
    (route,) = user.names("route")
    user(f"route update --name {route} --method POST")
    assert (user.request("POST", "/echo").text, user.request("GET", "/echo").status) == (
        "other",
        405,
    )

    user("tt create --name nightly --function echo --cron @daily")
    user("tt update --name nightly --cron @yearly")
    assert user.rows("tt list")[0].items() >= {"CRON": "@yearly", "FUNCTION_NAME": "echo"}.items()
    user("tt delete --name nightly")
    user("mqt create --name jobs --function echo --topic in --resptopic out")
    user("mqt update --name jobs --maxretries 2")
    assert user.rows("mqt list")[0].items() >= {"RESPONSE_TOPIC": "out", "MAX_RETRIES": "2"}.items()
    user("mqt delete --name jobs")

    assert "the function echo uses" in user.refused("env delete --name sh")
    user("route delete --function echo")
    assert user.request("POST", "/echo").status == 404
    assert user("fn delete --name echo") == "function 'echo' deleted\n"
    user.refused("fn delete --name echo")
    user("fn delete --name echo --ignorenotfound")
    user("pkg delete --orphan")
    user("env delete --name sh")
    for kind in ("functions", "triggers", "configs"):
        assert user.native(kind)["items"] == []


def test_a_package_is_made_first_and_shared(user):
    with zipfile.ZipFile(user.folder / "Both.zip", "w") as archive:
        archive.writestr("a.sh", saying("a"))
        archive.writestr("b.sh", saying("b"))
    user(ENVIRONMENT)
    # Scripts cut the name out from between the quotes of the only line.
    before, package, after = user("pkg create --env sh --deploy Both.zip").split("'")
    assert (before, after) == ("Package ", " created\n")
    (user.folder / "Both.zip").unlink()
    assert "Status:      succeeded" in user(f"pkg info --name {package}")
    assert user.rows("pkg list --orphan")[0]["NAME"] == package

    for name in "ab":
        user(f"fn create --name {name} --pkg {package} --entrypoint {name}.sh")
        assert user(f"fn test --name {name}") == name
    assert user.rows("pkg list --orphan") == []
    with tarfile.open(fileobj=io.BytesIO(user("fn get --name a").encode())) as code:
        assert [entry.name for entry in code if entry.isfile()] == ["a.sh", "b.sh"]

    user.write({"new/a.sh": saying("A"), "new/b.sh": saying("B")})
    assert "--force" in user.refused("fn update --name a --deploy 'new/*'")
    assert "--force" in user.refused(f"pkg update --name {package} --deploy 'new/*'")
    assert "--force" in user.refused(f"pkg delete --name {package}")
    user(f"pkg update --name {package} --deploy 'new/*' -f")
    assert user("fn test --name a") + user("fn test --name b") == "AB"


def test_a_failed_build_shows_in_pkg_info_and_can_be_tried_again(user):
    user.write({"src/main.sh": saying("x"), "src/build.sh": "#!/bin/sh\necho no luck\nexit 1\n"})
    (user.folder / "src/build.sh").chmod(0o755)
    user(f"{ENVIRONMENT} --builder ghcr.io/fission/binary-builder")
    user("pkg create --name p --env sh --src 'src/*' --buildcmd ./build.sh")
    created = user.run("fn create --name f --pkg p --entrypoint main.sh")
    assert created.returncode == 0 and "no luck" in created.stderr
    info = user("pkg info --name p")
    assert "Status:      failed" in info and "no luck" in info
    assert user.rows("pkg list --status failed")[0]["NAME"] == "p"
    assert user.rows("pkg list --status succeeded") == []
    user.refused("fn test --name f")

    before = user.native("functions/f")["status"]["latestRevision"]
    assert "no luck" in user.run("pkg rebuild --name p").stderr
    assert user.native("functions/f")["status"]["latestRevision"] > before


def test_specs_from_init_to_destroy(user):
    user.write({"one.sh": saying("one"), "two.sh": saying("two")})
    user("spec init --specdir app --name shop")
    assert "already exists" in user.refused("spec init --specdir app")
    spec = "--spec --specdir app"
    user(f"{ENVIRONMENT} {spec}")
    user(f"pkg create --name p --env sh --deploy one.sh {spec}")
    user(f"fn create --name one --pkg p {spec}")
    user(f"fn create --name two --env sh --code two.sh {spec}")
    user(f"route create --name r --url /{user.namespace}/one --function one {spec}")
    assert "already exists" in user.refused(f"fn create --name one --pkg p {spec}")
    assert sorted(path.name for path in (user.folder / "app").iterdir()) == [
        *("README", "env-sh.yaml", "fission-deployment-config.yaml", "function-one.yaml"),
        *("function-two.yaml", "package-p.yaml", "route-r.yaml"),
    ]

    validated = user.run("spec validate --specdir app")
    assert (validated.stdout, "warning" in validated.stderr) == ("Validation Successful\n", False)
    assert user.names("fn") == []
    user("spec apply --specdir app --wait")
    assert user.request("GET", "/one").text == "one"
    assert all(
        line.endswith(" unchanged") for line in user("spec apply --specdir app").splitlines()
    )

    # Only what the specs made is ever deleted, even once a command has changed it.
    user("env create --name other --image ghcr.io/fission/binary-env")
    user("fn update --name two --fntimeout 9")
    (user.folder / "app/function-two.yaml").unlink()
    user("spec apply --specdir app")
    assert user.names("fn") == ["one", "two"]
    user("spec apply --specdir app --delete")
    assert (user.names("fn"), user.names("pkg")) == (["one"], ["p"])
    listed = user("spec list --specdir app")
    assert f"/{user.namespace}/one" in listed and "other" not in listed

    with user.running("spec apply --specdir app --watch") as watcher:
        assert any(line.startswith("Watching") for line in watcher)
        user.write({"one.sh": saying("edited")})
        wait_until(lambda: user.request("GET", "/one").text == "edited", 30, pause=0.1)

    user("spec destroy --specdir app")
    assert [user.names(noun) for noun in ("env", "pkg", "fn", "route")] == [["other"], [], [], []]


def test_spec_apply_fails_for_a_build_only_with_wait(user):
    user.write({"build.sh": "#!/bin/sh\nexit 1\n"})
    (user.folder / "build.sh").chmod(0o755)
    user("spec init")
    user(f"{ENVIRONMENT} --builder ghcr.io/fission/binary-builder --spec")
    user("fn create --name f --env sh --src build.sh --buildcmd ./build.sh --spec")
    user("spec apply")
    user.refused("spec apply --wait")

    (user.folder / "build.sh").unlink()
    assert "build.sh" in user.refused("spec validate")
