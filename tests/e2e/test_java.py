"""Java. These share a namespace, so that Maven fetches its plugins once."""

import base64
import hashlib
import re
import subprocess

import pytest

from event_style import BUILD_SECONDS, EventStyle, Sampler, deploy, logged, refuse
from file_server import FileServer
from harness import REPOSITORY, write_files
from manual import apply_example

pytestmark = pytest.mark.toolchain

EXAMPLE = REPOSITORY / "examples/hello/java"
HELLO = 'class Main {\n    static String handler() {\n        return "hello";\n    }\n}\n'
WORDS = 'package words; public class Words { public static String hi() { return "hi"; } }'


@pytest.fixture(scope="module")
def sampler(shared_server):
    return Sampler(shared_server, "Sampler.java")


@pytest.fixture(scope="module")
def example(shared_server):
    apply_example(shared_server, "hello/java", BUILD_SECONDS)


class TestEventStyle(EventStyle):
    runtime = "java"


def jar_of(folder, sources):
    write_files(folder, sources)
    javac = ["javac", "-J-XX:TieredStopAtLevel=1", "-d", "classes", *sources]
    for command in javac, ["jar", "cf", "all.jar", "-C", "classes", "."]:
        subprocess.run(command, cwd=folder, check=True)
    return (folder / "all.jar").read_bytes()


def coordinates(name):
    return f"<groupId>shop</groupId><artifactId>{name}</artifactId><version>1</version>"


def pom(name, rest=""):
    return f"<project><modelVersion>4.0.0</modelVersion>{coordinates(name)}{rest}</project>"


def module_pom(name, needs):
    dependencies = f"<dependencies><dependency>{coordinates(needs)}</dependency></dependencies>"
    return pom(name, f"<parent>{coordinates('all')}</parent>{dependencies}")


def test_nested_types_are_read_and_written(sampler):
    note = {"id": 1 << 40, "state": "NEW", "weights": [1.5]}
    basket = {"orders": [{"item": "a", "count": 1}], "days": {"due": "2030-01-02"}, "note": note}
    assert sampler.call("basket", basket).json() == basket
    reply = sampler.call("basket", {"orders": [{}, {"count": 1 << 40}]})
    assert (reply.status, reply.text) == (400, "body.orders[1].count is not a valid int\n")


def test_an_interrupted_thread_still_replies(sampler):
    assert sampler.call("interrupt").text == "interrupted"


def test_the_example_builds_with_its_dependency(server, example):
    assert server.get("/hello-java?name=you").json() == {"hello": "You"}


def test_modules_with_a_private_library_behind_a_proxy(server, example, tmp_path):
    library = {"jar": jar_of(tmp_path, {"Words.java": WORDS}), "pom": pom("words").encode()}
    served = {f"/shop/words/1/words-1.{kind}": body for kind, body in library.items()}
    served |= {f"{path}.sha1": hashlib.sha1(b).hexdigest().encode() for path, b in served.items()}
    plugins = re.findall(
        "<properties>.*</properties>|<build>.*</build>", (EXAMPLE / "pom.xml").read_text(), re.S
    )
    parent = f"""
        <packaging>pom</packaging>{"".join(plugins)}
        <modules><module>app</module><module>core</module></modules>
        <repositories>
          <repository><id>central</id><url>https://repository.test</url></repository>
        </repositories>"""
    app = "package app;\nclass App {\n  String handler() { return core.Core.hi() + %s; }\n}"
    files = {
        "pom.xml": pom("all", parent),
        "core/pom.xml": module_pom("core", "words"),
        "core/src/main/resources/mark.txt": "!",
        "core/src/main/java/core/Core.java": """
            package core;
            public class Core {
                public static String hi() {
                    var mark = new java.util.Scanner(Core.class.getResourceAsStream("/mark.txt"));
                    return words.Words.hi() + mark.next();
                }
            }""",
        "app/pom.xml": module_pom("app", "core"),
    }

    def with_ending(ending):
        return {**files, "app/src/main/java/app/App.java": app % ending}

    with FileServer(served) as proxy:
        files["ca.pem"] = proxy.impersonate("repository.test", tmp_path)
        variables = [f"https_proxy=http://me:p%40ss@{proxy.address}", "SSL_CERT_FILE=ca.pem"]
        flags = [f"--build-env={variable}" for variable in variables]
        name, _ = deploy(server, with_ending(1), *flags)
        assert server.get(f"/{name}").text == "hi!1"
        assert proxy.logins[-1] == f"Basic {base64.b64encode(b'me:p@ss').decode()}"

        proxy.requests.clear()
        message = refuse(server, with_ending("two"), name=name)
        assert "app/src/main/java/app/App.java:[3,46] cannot find symbol" in message
        _, output = deploy(server, with_ending(2), name=name)
        assert (server.get(f"/{name}").text, proxy.requests) == ("hi!2", [])
        assert "build-classpath" not in output

        files["core/pom.xml"] = module_pom("core", "absent")
        assert "shop:absent:jar:1" in refuse(server, with_ending(2), name=name)


def test_a_ready_jar_whose_handler_has_only_the_jdks_types(server, tmp_path):
    source = """
        package shop;
        import java.util.*;
        public class Bill implements java.util.function.Function<Map<String, Integer>, Object> {
            public Object apply(Map<String, Integer> order) {
                return order.isEmpty() ? new byte[1 << 30] : List.of(order.get("count") * 2);
            }
        }"""
    folder = server.write({"bill.jar": jar_of(tmp_path, {"Bill.java": source})})
    name, _ = deploy(server, folder / "bill.jar", "--handler", "shop.Bill")
    assert server.post(f"/{name}", {"count": 2}).json() == [4]
    assert server.post(f"/{name}", {}).headers["Kaon-Error"] == "out-of-memory"
    assert server.post(f"/{name}", {"count": 3}).json() == [6]


def test_sources_from_windows_with_a_jar_start_from_the_class_archive(server, tmp_path):
    greeting = """
        package shop;
        class Greeting {
            static String handler(String name) {
                boolean found = Greeting.class.getResource("/notes.txt") != null;
                return words.Words.hi() + " é" + A.TEXT + B.TEXT + name + found;
            }
        }"""
    files = {
        "src/shop/Greeting.java": greeting.replace("\n", "\r\n").encode("utf-8-sig"),
        "src/shop/A.java": 'package shop; class A { static String TEXT = "ü"; }'.encode("utf-16"),
        "src/shop/B.java": 'package shop; class B { static String TEXT = "€"; }'.encode("cp1252"),
        "my libs/words.jar": jar_of(tmp_path, {"Words.java": WORDS}),
        "notes.txt": "",
    }
    name, _ = deploy(server, files, "--env", "JAVA_TOOL_OPTIONS=-verbose:class")
    assert server.post(f"/{name}", "?").text == "hi éü€?true"
    assert "shared objects file" in logged(server, name, "kaon.serve.Connection ")[0]["text"]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"Main.java": HELLO.replace('"hello"', "greeting")}, ["Main.java:3: error", "greeting"]),
        ({"Main.java": HELLO.replace("handler", "greet")}, ["no method handler", "Main.greet"]),
        (
            {"A.java": HELLO.replace("Main", "A"), "B.java": HELLO.replace("Main", "B")},
            ["several", "A.handler", "B.handler"],
        ),
        (
            {"Main.java": HELLO.replace("{", '{ static int n = Integer.parseInt("x");', 1)},
            ["NumberFormatException", "Main.java:1"],
        ),
        ({"app.jar": "text"}, ["app.jar is not a jar"]),
    ],
)
def test_a_fault_fails_the_deploy_with_its_place(server, files, expected):
    message = refuse(server, files)
    assert [part for part in expected if part not in message] == [], message
    assert "kaon.serve" not in message
