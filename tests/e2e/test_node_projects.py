"""Node projects, from their sources to their replies."""

import io
import json
import shutil
import string
import subprocess
import tarfile

import pytest

from harness import unique, wait_until, write_files
from manual import apply_example

toolchain = pytest.mark.toolchain


def saved_on_windows(text, encoding="utf-8"):
    return ("\ufeff" + text.replace("\n", "\r\n")).encode(encoding)


def package(**fields):
    return json.dumps({"name": "app", "version": "1.0.0", **fields}, indent=2)


def tarball(name, version):
    """A package that exports its version, and needs no registry."""
    files = {"package.json": package(name=name, version=version)}
    files["index.js"] = f"module.exports = '{version}';"
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for path, text in files.items():
            entry = tarfile.TarInfo(f"package/{path}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return data.getvalue()


def deploy(server, folder, name, *flags):
    """Gives the build's log."""
    arguments = [folder, "--name", name, "--route", f"/{name}", *flags]
    return server.cli("deploy", *arguments, timeout=240).stderr


def refusal(server, folder, *flags, name=None):
    """The error that ends a deploy, without the log before it."""
    name = name or unique()
    result = server.cli("deploy", folder, "--name", name, *flags, check=False, timeout=240)
    assert result.returncode == 1, result.stderr
    [ready] = (
        c for c in server.read(f"functions/{name}")["status"]["conditions"] if c["type"] == "Ready"
    )
    return ready["message"]


def test_the_runtime_keeps_the_contract(server):
    server.cli("runtime", "test", "node")


@toolchain
def test_the_express_example(server):
    apply_example(server, "frameworks/express")
    assert server.get("/express-node?name=you").json() == {"hello": "you"}
    reply = server.post("/express-node/slugs", {"title": "Déjà vu!"})
    assert (reply.status, reply.json()) == (201, {"slug": "deja-vu"})
    request = reply.headers["kaon-request-id"]
    logged = wait_until(lambda: server.logs("express-node", f"request={request}"))
    assert "making a slug of Déjà vu!" in json.dumps(logged, ensure_ascii=False)
    reply = server.post("/express-node/slugs", "{", headers={"content-type": "application/json"})
    assert reply.status == 400
    assert "node_modules" not in reply.text


@toolchain
def test_the_hono_example_is_compiled_with_its_own_typescript(server):
    apply_example(server, "frameworks/hono")
    assert server.get("/hono-node?name=you").json() == {"hello": "you"}
    assert server.get("/hono-node/count/2").text == "1\n2\n"
    assert server.get("/hono-node/absent").status == 404


@toolchain
def test_a_lone_typescript_file(server):
    source = (
        'import { basename } from "node:path";\n'
        "interface Event { path: string }\n"
        "export function handler(event: Event): string {\n"
        '  if (event.path.endsWith("/fail")) throw new Error("broken");\n'
        "  return basename(event.path);\n"
        "}\n"
    )
    name, file = unique(), server.write({"greet.ts": saved_on_windows(source)}) / "greet.ts"
    deploy(server, file, name)
    assert server.get(f"/{name}/you").text == "you"
    assert "/greet.ts:4:" in server.api("GET", f"functions/{name}/invoke/fail").text

    file.write_text(source.replace("basename(event.path)", "42"))
    assert "greet.ts(5,3): error TS2322" in refusal(server, file, name=name)
    assert server.get(f"/{name}/still").text == "still"


@toolchain
def test_a_project_that_was_made_for_a_bundler(server):
    options = {"module": "esnext", "moduleResolution": "bundler", "noEmit": True, "outDir": "out"}
    options |= {"target": "es2022", "lib": ["es2022"], "types": []}
    files = {
        "package.json": package(type="module", scripts={"start": "tsx api/shop.ts"}),
        "tsconfig.json": saved_on_windows(json.dumps({"compilerOptions": options})),
        "api/shop.ts": "import { word } from './words'; export default () => word;",
        "api/words/index.ts": "export * from './one';",
        "api/words/one.ts": "export const word: string = await Promise.resolve('one');",
    }
    name = unique()
    deploy(server, server.write(files), name)
    assert server.get(f"/{name}").text == "one"


@toolchain
def test_a_lock_file_is_obeyed_and_a_code_only_edit_installs_nothing(server):
    manifest = {
        "dependencies": {"is-number": "6.0.0"},
        "devDependencies": {"tool": "file:tool.tgz"},
        "scripts": {"prepare": "husky"},
    }
    index = """exports.handler = () => [require("is-number/package.json").version,
        require("fs").existsSync("node_modules/tool"), "first"];"""
    files = {"package.json": package(**manifest), "tool.tgz": tarball("tool", "1.0.0")}
    name, folder = unique(), server.write({**files, "index.js": index})
    subprocess.run(
        ["npm", "install", "--package-lock-only", "--ignore-scripts"], cwd=folder, check=True
    )
    lock = (folder / "package-lock.json").read_text()
    manifest["dependencies"]["is-number"] = ">=6"
    write_files(
        folder,
        {
            "package.json": saved_on_windows(package(**manifest), "utf-16-le"),
            "package-lock.json": saved_on_windows(lock),
        },
    )
    assert "npm ci" in deploy(server, folder, name)
    assert server.get(f"/{name}").json() == ["6.0.0", False, "first"]

    (folder / "index.js").write_text(index.replace("first", "second"))
    assert "npm ci" not in deploy(server, folder, name)
    assert server.get(f"/{name}").json() == ["6.0.0", False, "second"]

    (folder / "package.json").write_text(package(dependencies={"is-number": "7.0.0"}))
    assert "does not satisfy is-number@7.0.0" in refusal(server, folder, name=name)


@toolchain
def test_an_unknown_package_is_named(server):
    files = {"package.json": package(dependencies={"kaon-no-such-package": "1"}), "index.js": ""}
    message = refusal(server, server.write(files))
    assert "kaon-no-such-package" in message
    assert "404" in message


@toolchain
def test_workspaces_local_packages_and_a_build_script(server):
    build = "require('fs').mkdirSync('dist'); require('fs').copyFileSync('app.txt', 'dist/app.js');"
    files = {
        "package.json": package(
            main="dist/app.js",
            workspaces=["packages/*"],
            scripts={"build": "node build.js"},
            dependencies={"word": "file:one.tgz", "near": "file:near"},
            devDependencies={"tool": "file:tool.tgz"},
        ),
        "build.js": f"require('tool'); {build}",
        "app.txt": "exports.handler = () => ['word', 'inner', 'near'].map((n) => require(n));",
        "packages/inner/package.json": package(name="inner", dependencies={"word": "file:two.tgz"}),
        "packages/inner/index.js": "module.exports = require('word');",
        "packages/inner/two.tgz": tarball("word", "2.0.0"),
        "near/package.json": package(name="near"),
        "near/index.js": "module.exports = 'near';",
        "one.tgz": tarball("word", "1.0.0"),
        "tool.tgz": tarball("tool", "1.0.0"),
    }
    name, folder = unique(), server.write(files)
    deploy(server, folder, name)
    assert server.get(f"/{name}").json() == ["1.0.0", "2.0.0", "near"]

    write_files(folder, {"one.tgz": tarball("word", "1.1.0")})
    deploy(server, folder, name)
    assert server.get(f"/{name}").json() == ["1.1.0", "2.0.0", "near"]

    shutil.rmtree(folder / "near")
    assert "takes near from near, which is not among" in refusal(server, folder, name=name)


OTHER_LOCKS = {
    "yarn.lock": """
        # yarn lockfile v1

        is-number@>=6:
          version "6.0.0"
          resolved "$tarball"
          integrity $integrity
        """,
    "pnpm-lock.yaml": """
        lockfileVersion: '9.0'
        settings: {autoInstallPeers: true, excludeLinksFromLockfile: false}
        importers:
          .:
            dependencies:
              is-number: {specifier: '>=6', version: 6.0.0}
        packages:
          is-number@6.0.0:
            resolution: {integrity: $integrity}
        snapshots:
          is-number@6.0.0: {}
        """,
}


@toolchain
@pytest.mark.parametrize("lock", OTHER_LOCKS)
def test_other_managers_lock_files_are_obeyed(server, lock):
    published = subprocess.check_output(["npm", "view", "--json", "is-number@6.0.0", "dist"])
    files = {
        lock: string.Template(OTHER_LOCKS[lock]).substitute(json.loads(published)),
        "package.json": package(dependencies={"is-number": ">=6"}),
        "index.js": "exports.handler = () => require('is-number/package.json').version;",
    }
    name = unique()
    deploy(server, server.write(files), name)
    assert server.get(f"/{name}").text == "6.0.0"


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"yarn.lock": "__metadata:\n  version: 8\n"}, "Yarn 2 or later is not supported"),
        ({"bun.lock": "{}"}, "bun.lock is not supported"),
        ({"package.json": '{\n  "name": "app",\n}'}, "package.json:3: "),
    ],
)
def test_what_cannot_be_installed_is_refused(server, files, cause):
    usual = {"package.json": package(dependencies={"is-number": "7"}), "index.js": ""}
    assert cause in refusal(server, server.write(usual | files))


def test_nothing_to_install_needs_no_npm_and_keeps_a_hand_made_node_modules(server):
    files = {
        "package.json": saved_on_windows(package(devDependencies={"typescript": "5"})),
        "index.js": "exports.handler = () => require('own');",
    }
    name, folder = unique(), server.write(files)
    for word in "first", "second":
        write_files(folder, {"node_modules/own/index.js": f"module.exports = '{word}';"})
        deploy(server, folder, name, "--build-env", "PATH=/nowhere")
        assert server.get(f"/{name}").text == word


@toolchain
def test_a_fission_module_imports_a_library_and_calls_through_the_router(server):
    source = """
        import request from "request-promise-native";

        export default async ({ request: { query, headers } }) => {
          if (!query.via) return { status: 200, body: headers["x-fission-function-name"] };
          const url = `http://router.fission.svc${query.via}`;
          return { status: 200, body: [await request(url), await (await fetch(url)).text()] };
        };
        """
    name = unique()
    flags = ["--name", name, "--style", "fission", "--route", f"/{name}"]
    server.cli("deploy", server.write({"relay.js": source}) / "relay.js", *flags, timeout=280)
    for path in f"/{name}", f"/fission-function/{name}":
        assert server.get(f"/{name}?via={path}").json() == [name, name]
