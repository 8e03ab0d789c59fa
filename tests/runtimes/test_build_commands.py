"""Fission's build command and the stock builds of Fission and Kubeless, with no sandbox."""

import http.server
import io
import json
import os
import shutil
import subprocess
import tarfile
import threading

import pytest
import yaml

from harness import write_files
from stand_in import RUNTIMES, command_for
from test_python_install import make_wheel

COPY = "cp -r ${SRC_PKG} ${DEPLOY_PKG}\n"


class Builder:
    def __init__(self, folder):
        self.folder, self.root = folder, folder / "function"

    def step(self, language, style, step, files=None, **env):
        """Runs a step as the Runtime defines it, and returns what it printed."""
        runtime = RUNTIMES / language
        build = yaml.safe_load((runtime / "runtime.yaml").read_text())["spec"]["byStyle"][style]
        definition = build["build"][step]
        interpreter = "" if language in ("exec", "go") else command_for(language)[0]
        places = {"runtime": runtime, "interpreter": interpreter}
        env |= {"KAON_RUNTIME": runtime, "KAON_INTERPRETER": interpreter, "KAON_STYLE": style}
        env["KAON_DEPENDENCIES"] = self.root / definition.get("folder", "")
        return self.run([word.format(**places) for word in definition["command"]], files, **env)

    def run(self, words, files, fails=False, **env):
        if files is not None:
            shutil.rmtree(self.folder)
            write_files(self.root, files)
        places = {"HOME": "home", "TMPDIR": "tmp", "KAON_CACHE": "cache"}
        for place in places.values():
            (self.folder / place).mkdir(exist_ok=True)
        places |= {"KAON_ROOT": "function", "KAON_INPUTS": "inputs"}
        usual = {name: self.folder / place for name, place in places.items()}
        usual |= {"PATH": os.environ["PATH"], "KAON_HANDLER": ""}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        done = subprocess.run(words, cwd=self.root, env=usual | env, check=False, **options)
        assert (done.returncode != 0) == fails, done.stdout
        return done.stdout

    def command(self, command, files, language="exec", **env):
        step = "compile" if language == "exec" else "custom"
        return self.step(language, "fission", step, files, FISSION_BUILD_COMMAND=command, **env)

    def files(self):
        found = (path for path in self.root.rglob("*") if path.is_file())
        return {str(path.relative_to(self.root)) for path in found}

    def read(self, name):
        return (self.root / name).read_text()


@pytest.fixture
def builder(tmp_path):
    return Builder(tmp_path)


def test_the_command_is_split_on_whitespace_and_starts_in_the_source(builder):
    script = """
        #!/bin/sh
        [ "$PWD" = "$SRC_PKG" ] && [ ! -e "$DEPLOY_PKG" ] || exit 1
        echo "building" >&2
        mkdir "$DEPLOY_PKG"
        printf '[%s]' "$@" > "$DEPLOY_PKG/.words"
        """
    log = builder.command(' ./make.sh  *\t"a b" ', {"make.sh": script, "left-behind": ""})
    assert (log, builder.files()) == ("building\n", {".words"})
    assert builder.read(".words") == '[*]["a][b"]'


@pytest.mark.parametrize(
    "command", ["./build.sh", "build.sh", "sh build.sh", "build", "/build", ""]
)
def test_a_script_runs_as_it_was_saved_and_as_on_alpine(builder, command):
    lines = ["\ufeff#!/bin/sh -e", "set -o pipefail", "apk update && apk add gcc"]
    lines += ["source ./more.sh", '[[ -n "$WORD" ]] && echo "$WORD" > made', COPY]
    files = {"build.sh": "\r\n".join(lines).encode(), "more.sh": b"WORD=yes\r\n"}
    assert "skipped: apk add gcc" in builder.command(command, files)
    assert builder.files() == {"build.sh", "more.sh", "made"}
    assert builder.read("made") == "yes\n"


def test_a_lone_file_is_the_source_and_a_file_may_be_the_result(builder):
    builder.command("build", {"hello.sh": "echo hello"})
    assert builder.files() == {"hello.sh"}

    tool = builder.folder.with_name(f"{builder.folder.name}-tool")
    tool.write_text(
        '#!/bin/sh\ncd "${SRC_PKG##*/}" 2>/dev/null || tr a b < "$SRC_PKG" > "$DEPLOY_PKG"'
    )
    tool.chmod(0o755)
    builder.command(str(tool), {"notes": "aa"})
    assert builder.read("notes") == "bb"

    builder.command("./make", {"make": 'echo "exports.a = 1" > $DEPLOY_PKG'}, "node")
    assert builder.files() == {"main.js"}


@pytest.mark.parametrize(
    ("command", "script", "message"),
    [
        ("./build.sh && true", COPY, "is run without a shell"),
        ("cp -r $SRC_PKG x", COPY, "is run without a shell"),
        ("./build.sh\ntrue", COPY, "is run without a shell"),
        ("./absent.sh", COPY, "names absent.sh, which is not in the source"),
        ("/absent", COPY, "names /absent, which the server does not have"),
        ("./build.sh", "true", "did not make $DEPLOY_PKG"),
        ("./build.sh", f"{COPY}echo its last words; exit 3", "its last words"),
    ],
)
def test_a_failure_says_why(builder, command, script, message):
    assert message in builder.command(command, {"build.sh": script}, fails=True)


def test_in_a_builder_image_the_stock_build_is_the_images_own(builder, tmp_path_factory):
    image = tmp_path_factory.mktemp("image")
    (image / "build").write_text('#!/bin/sh\necho plugin > "$DEPLOY_PKG"')
    (image / "build").chmod(0o755)
    words = ["sh", RUNTIMES / "fission/fission-build/run"]
    builder.run(words, {"a": "", "b": ""}, PATH=f"{image}:{os.environ['PATH']}")
    assert (builder.files(), builder.read("main")) == ({"main"}, "plugin\n")


@pytest.mark.toolchain
def test_python_installs_requirements_into_the_source(builder, tmp_path_factory):
    wheels = tmp_path_factory.mktemp("wheels")
    make_wheel(wheels, "leaf", "1.0", files={"leaves/__init__.py": ""})
    index = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": wheels}
    script = "#!/bin/sh\npip3 install -r ${SRC_PKG}/requirements.txt -t ${SRC_PKG} && " + COPY
    files = {"main.py": "", "requirements.txt": "\ufeffleaf\r\n".encode(), "build.sh": script}
    for command in ("./build.sh", "build"):
        builder.command(command, files, "python", **index)
        assert {"main.py", "leaf.py"} < builder.files()
        assert list(builder.root.glob("leaves/__pycache__/*.pyc"))

    places = {"KAON_LIBRARIES": builder.root / "kubeless"}
    log = builder.step("python", "kubeless", "libraries", fails=True, **index, **places)
    assert log.splitlines()[-1].startswith("error: could not install bottle, ")
    assert "No matching distribution" in log


@pytest.fixture(scope="module")
def registry():
    """A private one, in which any package exists."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            name = self.path[1:].replace("%2f", "/").removesuffix(".tgz")
            manifest = {"name": name, "version": "1.0.0", "dist": {"tarball": f"{url}/{name}.tgz"}}
            if self.path.endswith(".tgz"):
                body = pack(json.dumps(manifest).encode())
            else:
                body = json.dumps({"name": name, "versions": {"1.0.0": manifest}}).encode()
            self.send_response(200 if self.headers["authorization"] == "Bearer sesame" else 401)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield url
        server.shutdown()


def pack(manifest):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:gz") as tar:
        entry = tarfile.TarInfo("package/package.json")
        entry.size = len(manifest)
        tar.addfile(entry, io.BytesIO(manifest))
    return out.getvalue()


@pytest.mark.toolchain
def test_node_installs_with_npm_install_and_the_platforms_registry_variables(builder, registry):
    manifest = {
        "dependencies": {"@shop/leaf": "1"},
        "devDependencies": {"@shop/tool": "1"},
        "scripts": {"build": "exit 1"},
    }
    stale_lock = json.dumps({"lockfileVersion": 3, "packages": {}})
    files = {"package.json": json.dumps(manifest), "package-lock.json": stale_lock, "a.js": ""}
    leaf, tool = (f"node_modules/@shop/{name}/package.json" for name in ("leaf", "tool"))

    private = {**files, ".npmrc": f"@shop:registry={registry}"}
    token = {"NPM_REGISTRY": registry.removeprefix("http://"), "NPM_TOKEN": "sesame"}
    builder.step("node", "fission", "dependencies", private, **token)
    builder.step("node", "fission", "compile")
    assert {leaf, tool} < builder.files()
    builder.command("build", private, "node", **token)
    assert {leaf, tool, "a.js"} < builder.files()
    assert not any("sesame" in builder.read(name) for name in builder.files())

    scoped = {"NPM_REGISTRY": registry, "NPM_SCOPE": "@shop", "NPM_TOKEN": "sesame"}
    builder.step("node", "kubeless", "dependencies", files, **scoped)
    assert builder.files() & {leaf, tool} == {leaf}


@pytest.mark.toolchain
def test_ruby_installs_a_bundle_whatever_version_it_was_written_for(builder):
    gemfile = "ruby '2.4.1'\r\ngem 'json'\r\n"
    lock = "GEM\n  specs:\n\nPLATFORMS\n  ruby\n\nDEPENDENCIES\n\nBUNDLED WITH\n   1.16.1\n"
    files = {"Gemfile": gemfile.encode(), "Gemfile.lock": lock}
    assert "1.16.1" not in builder.step("ruby", "kubeless", "dependencies", files)
    assert "json" in builder.read(".gems/Gemfile.lock")

    files["make.sh"] = "bundle --version && build"
    assert "Bundler version" in builder.command("./make.sh", files, "ruby")
    assert "json" in builder.read("Gemfile.lock")
    assert list(builder.root.glob("vendor/bundle/ruby/*/Gemfile.lock"))


def test_go_hands_what_was_to_be_a_plugin_to_the_usual_compile_step(builder, tmp_path_factory):
    runtime = tmp_path_factory.mktemp("go")
    (runtime / "build.sh").write_text("echo compiling *")
    script = """
        cd $SRC_PKG/app
        go version > version.txt
        go build -ldflags '-s -w' -buildmode=plugin -o handler.so -mod vendor
        cp handler.so $DEPLOY_PKG
        """
    files = {"build.sh": script, "app/hello.go": "package main", "app/vendor/modules.txt": ""}
    words = ["sh", RUNTIMES / "go/fission-build/run", "go"]
    log = builder.run(words, files, KAON_RUNTIME=runtime, FISSION_BUILD_COMMAND="./build.sh")
    assert log == "compiling hello.go vendor version.txt\n"
    assert builder.read("version.txt").startswith("go version go1.")
