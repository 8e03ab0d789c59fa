"""Go. A namespace's first build compiles the standard library, so these all share one."""

import http.client
import io
import json
import shutil
import subprocess
import textwrap
import uuid
import zipfile

import pytest

from event_style import BUILD_SECONDS, EventStyle, Sampler, deploy, logged, refuse
from file_server import FileServer
from harness import scaled, unique, wait_until, write_files
from manual import apply_example
from socket_support import ask, check_echo, open_socket, open_stream

pytestmark = pytest.mark.toolchain

HELLO = 'package main\n\nfunc Handler() string { return "hello" }\n'


@pytest.fixture(scope="module")
def sampler(shared_server):
    return Sampler(shared_server, "sampler.go")


class TestEventStyle(EventStyle):
    runtime = "go"


@pytest.fixture
def proxy():
    """A module proxy that has example.test/greet."""
    go_mod = "module example.test/greet\n\ngo 1.19\n"
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as files:
        files.writestr("example.test/greet@v1.0.0/go.mod", go_mod)
        files.writestr("example.test/greet@v1.0.0/g.go", 'package greet\nconst Word = "hi"\n')
    versions = {"list": b"v1.0.0\n", "v1.0.0.info": b'{"Version":"v1.0.0"}'}
    versions |= {"v1.0.0.mod": go_mod.encode(), "v1.0.0.zip": archive.getvalue()}
    with FileServer({f"/example.test/greet/@v/{n}": body for n, body in versions.items()}) as files:
        yield files


def test_the_example_builds_with_its_dependency(server):
    apply_example(server, "hello/go", BUILD_SECONDS)
    expected = {"hello": "you", "id": str(uuid.uuid5(uuid.NAMESPACE_OID, "you"))}
    assert server.get("/hello-go?name=you").json() == expected


LASTING = """
    package main

    import (
        "context"
        "fmt"
        "net/http"
        "time"

        "github.com/gorilla/websocket"
    )

    func Handler(w http.ResponseWriter, r *http.Request) {
        derived, cancel := context.WithCancel(r.Context())
        defer cancel()
        if websocket.IsWebSocketUpgrade(r) {
            echo(derived, w, r)
            return
        }
        deadline, _ := r.Context().Deadline()
        w.Header().Set("Content-Type", "text/event-stream")
        w.(http.Flusher).Flush()
        time.Sleep(time.Until(deadline) + 200*time.Millisecond)
        fmt.Fprintf(w, "data: %v\\n\\n", derived.Err())
    }

    func echo(ctx context.Context, w http.ResponseWriter, r *http.Request) {
        ws, err := new(websocket.Upgrader).Upgrade(w, r, nil)
        if err != nil {
            return
        }
        defer ws.Close()
        for ctx.Err() == nil {
            kind, message, err := ws.ReadMessage()
            if err != nil {
                return
            }
            ws.WriteMessage(kind, message)
        }
    }
"""


def test_websockets_and_event_streams_outlast_the_contexts_deadline(server):
    flags = ["--style", "http", "--timeout", f"{scaled(2000):.0f}ms"]
    name, _ = deploy(server, {"main.go": LASTING}, *flags)
    with open_socket(server.listen, f"/{name}") as ws:
        assert open_stream(server.listen, f"/{name}").read() == b"data: <nil>\n\n"
        assert ask(ws, "still there") == "still there"
        check_echo(ws)


def test_a_lone_files_imports_are_fetched_once(server, proxy):
    source = 'package f\nimport "example.test/greet"\nfunc Handler() string { return greet.Word%s }'
    flags = ["--build-env", f"GOPROXY={proxy.url}", "--build-env", "GOSUMDB=off"]
    name, _ = deploy(server, {"f.go": source % ""}, *flags)
    assert server.get(f"/{name}").text == "hi"
    proxy.requests.clear()
    deploy(server, {"f.go": source % '+"!"'}, name=name)
    assert (server.get(f"/{name}").text, proxy.requests) == ("hi!", [])

    message = refuse(server, {"f.go": source.replace("/greet", "/absent") % ""}, name=name)
    assert "f.go:2:8" in message
    assert "example.test/absent" in message
    assert server.get(f"/{name}").text == "hi!"


def test_a_vendored_starter_with_a_handler_below_needs_no_network(server):
    folder = server.home / unique()
    server.cli("init", "go", folder)
    write_files(
        folder,
        {
            "words/go.mod": "module example.test/words\n\ngo 1.19\n",
            "words/words.go": 'package words\n\nconst Word = "vendored"\n',
            "internal/api/orders.go": """
                package api

                import (
                    "context"
                    "example.test/words"
                )

                type order struct{ Count int }

                func create(ctx context.Context, o order) ([]any, error) {
                    return []any{words.Word, o.Count}, ctx.Err()
                }
                """,
        },
    )
    edits = ["-require=example.test/words@v1.0.0", "-replace=example.test/words=./words"]
    for command in ["edit", *edits], ["vendor"]:
        subprocess.run(["go", "mod", *command], cwd=folder, check=True)
    shutil.rmtree(folder / "words")

    flags = ["--handler", "internal/api/orders.create", "--build-env", "GOPROXY=off"]
    name, _ = deploy(server, folder, *flags)
    assert server.post(f"/{name}", {"count": 2}).json() == ["vendored", 2]
    assert server.post(f"/{name}", "{").status == 400


def test_a_workspace_saved_on_windows_with_c_in_it(server):
    def windows(text, encoding):
        return textwrap.dedent(text).replace("\n", "\r\n").encode(encoding)

    files = {
        "go.work": windows("go 1.19\nuse ./app\nuse ./sum\n", "utf-8-sig"),
        "app/go.mod": windows("module app\ngo 1.19\n", "utf-16"),
        "app/app.go": windows(
            'package app\nimport "sum"\nfunc Handler() any { return []any{"é", sum.Of(1, 2)} }\n',
            "utf-16",
        ),
        "sum/go.mod": "module sum\ngo 1.19\n",
        "sum/sum.go": """
            package sum

            // static int sum(int a, int b) { return a + b; }
            import "C"

            func Of(a, b int) int { return int(C.sum(C.int(a), C.int(b))) }
            """,
    }
    name, _ = deploy(server, files)
    assert server.get(f"/{name}").json() == ["é", 3]


def test_the_http_style_serves_a_programs_mux_and_leaves_its_main_out(server):
    source = """
        package main

        import ("fmt"; "io"; "kaon"; "log"; "net/http")

        func routes() *http.ServeMux {
            mux := http.NewServeMux()
            mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
                body, _ := io.ReadAll(r.Body)
                log.Print("asked for ", r.URL.RawQuery)
                w.Header().Set("Kaon-Failure", "handler")
                switch r.URL.RawQuery {
                case "late":
                    fmt.Fprint(w, "begun")
                    w.(http.Flusher).Flush()
                    fallthrough
                case "early":
                    panic("broken")
                }
                _, limited := r.Context().Deadline()
                w.WriteHeader(500)
                runtime := kaon.FromContext(r.Context()).Runtime
                fmt.Fprintln(w, string(body), runtime, limited, r.RemoteAddr)
            })
            return mux
        }

        func main() { log.Fatal("main ran", routes()) }
        """
    name, _ = deploy(server, {"app.go": source}, "--style", "http", "--handler", "routes")
    reply = server.post(f"/{name}?fine", "body")
    assert (reply.text, reply.headers["Kaon-Error"]) == ("body go true 127.0.0.1:0\n", None)
    assert logged(server, name, "for fine")[0]["request"] == reply.headers["Kaon-Request-Id"]
    assert server.get(f"/{name}?early").headers["Kaon-Error"] == "handler"
    assert logged(server, name, "app.go:17")
    with pytest.raises((http.client.IncompleteRead, ConnectionError)):
        server.get(f"/{name}?late")


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"a.go": HELLO.replace('"hello"', "greeting")}, ["a.go:3:32: undefined: greeting"]),
        ({"a.go": "package main\nfunc (\n"}, ["a.go:2:"]),
        ({"a.go": HELLO.replace("Handler", "Greet")}, ["named Handler", "a.go:3: Greet"]),
        ({"a/a.go": HELLO, "b/b.go": HELLO}, ["several", "a/a.go:3", "b/b.go:3"]),
        ({"a.go": HELLO, "go.mod": "module a\nrequire (\n"}, ["go.mod:"]),
        ({"a.go": HELLO + 'func init() { panic("too soon") }'}, ["too soon", "a.go:4"]),
        (
            {"a.go": 'package a\nimport "net/http"\nvar Handler = http.NotFoundHandler()'},
            ["a.go:3: Handler", "--style http"],
        ),
    ],
)
def test_a_fault_fails_the_deploy_with_its_place(server, files, expected):
    message = refuse(server, files)
    assert [part for part in expected if part not in message] == [], message


FISSION = """
    package main

    import ("context"; "encoding/json"; "io"; "net/http"; "example.test/words")

    func Serve(ctx context.Context, w http.ResponseWriter, r *http.Request) {
        if path := r.URL.Query().Get("relay"); path != "" {
            reply, err := http.Get("http://router.fission.svc" + path)
            if err != nil {
                panic(err)
            }
            io.Copy(w, reply.Body)
            return
        }
        r.Header.Set("Word", words.Word)
        json.NewEncoder(w).Encode(r.Header)
    }
    """


def test_fission_with_a_vendor_folder_from_before_modules(server):
    words = 'package words\nconst Word = "vendored"\n'
    files = {"serve.go": FISSION, "vendor/example.test/words/words.go": words}
    flags = ["--style", "fission", "--handler", "Serve", "--build-env", "GOPROXY=off"]
    name = unique()
    flags += ["--name", name, "--route", f"/{name}/{{userId}}"]
    server.cli("deploy", server.write(files), *flags, timeout=BUILD_SECONDS)

    reply = server.get(f"/{name}/a%20b?q=1", headers={"X-Fission-Params-Role": "admin"})
    headers = {key: values[0] for key, values in reply.json().items()}
    assert headers["Word"] == "vendored"
    assert headers["Forwarded"] == f"host={headers['X-Forwarded-Host']};"
    assert {key[10:]: value for key, value in headers.items() if key.startswith("X-Fission-")} == {
        "Function-Uid": server.read(f"functions/{name}")["metadata"]["uid"],
        "Function-Name": name,
        "Function-Namespace": "default",
        "Function-Resourceversion": "1",
        "Params-Userid": "a b",
        "Full-Url": f"/{name}/a%20b?q=1",
        "Request-Id": reply.headers["Kaon-Request-Id"],
    }
    relayed = server.get(f"/{name}/a?relay=/{name}/inner").json()
    assert relayed["X-Fission-Params-Userid"] == ["inner"]
    direct = server.api("GET", f"functions/{name}/invoke", headers={"X-Fission-Params-Id": "7"})
    assert direct.json()["X-Fission-Params-Id"] == ["7"]


def test_fission_takes_a_handler_variable_as_a_deployment_archive_but_no_plugin(server):
    source = 'package main\nimport "net/http"\nvar Any http.Handler = http.NotFoundHandler()'
    files = {"any.go": source, "go.mod": "module example.test/any\n\ngo 1.12\n"}
    name, _ = deploy(server, files, "--style", "fission", "--no-build")
    assert server.get(f"/{name}").text == "404 page not found\n"

    message = refuse(server, {"any.so": b"\x7fELF"}, "--runtime", "go", "--style", "fission")
    assert "not a compiled plugin" in message


KUBELESS = """
    package kubeless

    import ("encoding/json"; "errors"; "log"; "os"; "github.com/kubeless/kubeless/pkg/functions")

    var module = os.Getenv("MOD_NAME")

    func Run(event functions.Event, context functions.Context) (string, error) {
        switch event.Data {
        case "error":
            return "", errors.New("no luck")
        case "panic":
            panic("broken")
        case "wait":
            <-event.Extensions.Context.Done()
            select {}
        case "own":
            log.Print("answering ", event.Extensions.Request.Method)
            event.Extensions.Response.Header().Set("X-A", "b")
            event.Extensions.Response.WriteHeader(201)
        }
        event.Extensions = functions.Extension{}
        text, err := json.Marshal([]interface{}{event, context, module})
        return string(text), err
    }
    """


def test_kubeless_needs_nothing_of_kubelesss_own_module(server):
    go_mod = "module function\n\ngo 1.14\n\nrequire github.com/kubeless/kubeless v1.0.7\n"
    flags = ["--style", "kubeless", "--handler", "mod.Run", "--build-env", "GOPROXY=off"]
    flags += ["--timeout", "1m", "--memory", "128Mi", "--env", "FUNC_RUNTIME=go1.14"]
    files = {"run.go": KUBELESS, "go.mod": go_mod}
    name, _ = deploy(server, files, *flags)

    headers = {f"event-{part}": part for part in ("id", "type", "time", "namespace")}
    reply = server.post(f"/{name}", "own", headers=headers)
    event, context, module = json.loads(reply.text)
    assert (reply.status, reply.headers["X-A"], module) == (201, "b", "mod")
    assert list(event.values())[:5] == ["own", "id", "type", "time", "namespace"]
    assert context == {
        "FunctionName": "Run",
        "Timeout": "60",
        "Runtime": "go1.14",
        "MemoryLimit": str(128 << 20),
    }
    assert logged(server, name, "answering POST")[0]["request"] == reply.headers["Kaon-Request-Id"]

    for body, text in ("error", "no luck"), ("panic", "the function panicked"):
        reply = server.post(f"/{name}", body)
        assert (reply.status, reply.text) == (500, f"Error: {text}")
        assert reply.headers["Kaon-Error"] == "handler"
        assert reply.headers["Access-Control-Allow-Origin"] == "*"
    assert logged(server, name, "run.go:1")
    asked = {"Access-Control-Request-Method": "PUT"}
    reply = server.request("OPTIONS", f"/{name}", headers=asked)
    assert (reply.status, reply.headers["Access-Control-Allow-Methods"]) == (200, "PUT")

    # Far from the router's own deadline, so that a stall cannot make it a 504.
    deploy(server, files, "--env", "FUNC_TIMEOUT=0.2", name=name)
    assert server.post(f"/{name}", "wait").status == 408
    assert logged(server, name, "a call that timed out is still running")
    assert wait_until(lambda: server.post(f"/{name}", "own").status == 201, what="a new instance")


def test_a_program_for_lambda_runs_with_the_official_client(server):
    source = """
        package main

        import (
            "context"
            "errors"

            "github.com/aws/aws-lambda-go/events"
            "github.com/aws/aws-lambda-go/lambda"
            "github.com/aws/aws-lambda-go/lambdacontext"
        )

        type response = events.APIGatewayV2HTTPResponse

        func serve(ctx context.Context, request events.APIGatewayV2HTTPRequest) (response, error) {
            switch request.RawQueryString {
            case "error":
                return response{}, errors.New("out of stock")
            case "panic":
                panic("no shelf")
            }
            call, _ := lambdacontext.FromContext(ctx)
            body := lambdacontext.FunctionName + " " + call.AwsRequestID
            return response{StatusCode: 201, Body: body, Cookies: request.Cookies}, nil
        }

        func main() { lambda.Start(serve) }
        """
    go_mod = "module shop\n\ngo 1.19\n\nrequire github.com/aws/aws-lambda-go v1.47.0\n"
    name, _ = deploy(server, {"go.mod": go_mod, "cmd/api/main.go": source}, "--style", "lambda")
    for query, text in [("error", "out of stock"), ("panic", "api/main.go:19")]:
        assert text in server.api("GET", f"functions/{name}/invoke?{query}").json()["trace"]
    reply = server.get(f"/{name}", headers={"Cookie": "a=1"})
    assert (reply.status, reply.headers["Set-Cookie"]) == (201, "a=1")
    assert reply.text == f"{name} {reply.headers['Kaon-Request-Id']}"
