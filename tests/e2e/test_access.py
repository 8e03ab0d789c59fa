"""Who may do what: every route against every role, on a controller whose secrets are known."""

import os
import subprocess

import pytest

from api_support import METHODS, data, endpoint_table, names, refused, trigger
from controllers import ADMIN_TOKEN, ROLE_SECRET, Controller, role_token
from harness import BINARY, unique, wait_until

USERS = ("view", "invoke", "deploy", "admin")
TRIGGER = "trigger-kubernetes"
PLATFORM = ("router", "executor", "builder", "ingress", TRIGGER)
WATCHER = {"type": "kubernetes", "config": {"kind": "Secret"}, "functions": ["f"]}

# Each row says who gets in. NS is /v1/namespaces/{namespace}, and NAME=VALUE fills in the path.
# A token of one namespace gets in there if its role does, and in no other. Where the path names no
# namespace, it stays out unless the row says `narrowed`. With `wide` it stays out of its own too,
# and with `shared` it gets in everywhere.
TABLE = """
GET    /healthz                               anybody
GET    /readyz                                anybody
GET,HEAD /                                    anybody
GET,HEAD /console/{file}                      anybody
GET    /v1/server                             view invoke deploy admin narrowed
GET    /v1/identity view invoke deploy admin router executor builder ingress trigger narrowed
GET    /v1/keys                               view deploy admin executor narrowed
POST   /v1/keys/rotate                        admin
POST   /v1/gc                                 admin
GET    /v1/node                               view deploy admin narrowed
GET    /v1/objects                            view deploy admin narrowed
POST   /v1/sync                               deploy admin narrowed
GET    /v1/members                            view deploy admin narrowed
POST   /v1/members/{name}/ack                 router executor builder trigger
POST   /v1/members/{name}/metrics             router executor builder trigger
GET    /metrics                               view deploy admin
GET    /v1/metrics                            view deploy admin
GET    NS/metrics                             view deploy admin
GET    /v1/usage                              view deploy admin narrowed
POST   /v1/usage                              router executor
GET    /v1/leases/{name}                      view deploy admin router executor builder
PUT    /v1/leases/{name}                      name=executor executor
PUT    /v1/leases/{name}                      name=builder builder
PUT    /v1/leases/{name}                      name=controller
DELETE /v1/leases/{name}                      name=executor executor
DELETE /v1/leases/{name}                      name=controller
POST   /v1/logs                               executor builder
GET    /v1/queue                              admin trigger
POST   /v1/queue                              admin trigger
GET    /v1/backup                             admin
POST   /v1/restore                            admin
GET    /v1/audit                              admin narrowed
POST   /v1/tickets                            view deploy admin narrowed
POST   /v1/sessions                           view deploy admin narrowed
DELETE /v1/sessions/current                   view deploy admin narrowed
GET    /v1/tokens                             admin narrowed
POST   /v1/tokens                             admin
DELETE /v1/tokens/{name}                      admin
GET    NS/audit                               admin
GET    NS/tokens                              admin
POST   NS/tokens                              admin
DELETE NS/tokens/{name}                       admin
GET    NS/revisions                           view deploy admin
GET    NS/revisions/{name}                    view deploy admin router executor builder
GET    NS/{kind}                              kind=secrets,configs view deploy admin
GET    NS/{kind}                              kind=runtimes,functions view deploy admin
GET    NS/{kind}                              kind=triggers view deploy admin
GET    NS/{kind}                              kind=triggertypes view deploy admin shared
GET    NS/{kind}/{name}    kind=secrets view deploy admin router executor trigger
GET    NS/{kind}/{name}                       kind=configs view deploy admin executor
GET    NS/{kind}/{name}    kind=runtimes view deploy admin router executor builder
GET    NS/{kind}/{name}    kind=functions view deploy admin router executor builder trigger
GET    NS/{kind}/{name}    kind=triggers view deploy admin router ingress trigger
GET    NS/{kind}/{name}    kind=triggertypes view deploy admin trigger shared
POST,PUT,PATCH,DELETE NS/{kind}[/{name}]      kind=secrets,configs deploy admin
POST,PUT,PATCH,DELETE NS/{kind}[/{name}]      kind=functions,triggers deploy admin
POST,PUT,PATCH,DELETE NS/{kind}[/{name}]      kind=runtimes,triggertypes admin wide
PUT    NS/{kind}/{name}                       kind=triggertypes name=kubernetes admin trigger wide
POST   NS/bundles                             deploy admin builder
GET    NS/bundles/{digest}                    deploy admin executor builder
HEAD   NS/bundles/{digest}                    deploy admin builder
*      NS/functions/{target}/invoke           invoke deploy admin trigger
*      NS/functions/{target}/invoke/{path}    invoke deploy admin trigger
GET    NS/functions/{name}/activity           view deploy admin
GET    NS/functions/{name}/usage              view deploy admin
GET    NS/functions/{name}/logs               view deploy admin
POST   NS/functions/{name}/rollback           deploy admin
POST   NS/functions/{name}/cancel             deploy admin
POST   NS/functions/{name}/canary/promote     deploy admin
POST   NS/functions/{name}/canary/abort       deploy admin
POST   NS/functions/{name}/canary/retry       deploy admin
PATCH  NS/functions/{name}/status             executor
PATCH  NS/revisions/{name}/status             builder
PATCH  NS/triggers/{name}/status              admin ingress trigger
GET    NS/secrets/{name}/data                 executor builder
GET    NS/secrets/{name}/data                 name=of-route router executor builder
GET    NS/secrets/{name}/data                 name=of-watcher executor builder trigger
GET    NS/topics                              view deploy admin
DELETE NS/topics/{topic}                      deploy admin
POST   NS/topics/{topic}/events               invoke deploy admin trigger
POST   NS/triggers/{name}/events              invoke deploy admin trigger
GET    NS/triggers/{name}/history             view deploy admin trigger
POST   NS/triggers/{name}/history             admin trigger
GET    NS/results/{result}                    view invoke deploy admin
GET    /v1/dead-letters                       view deploy admin narrowed
GET    /v1/dead-letters/counts                view deploy admin narrowed
GET    NS/dead-letters                        view deploy admin
DELETE NS/dead-letters                        deploy admin
POST   NS/dead-letters/replay                 deploy admin
GET    NS/dead-letters/{letter}               view deploy admin
DELETE NS/dead-letters/{letter}               deploy admin
POST   NS/dead-letters/{letter}/replay        deploy admin
"""
BLANKS = dict.fromkeys(("name", "target", "path", "topic", "result", "file"), "x")
BLANKS |= {"letter": "1", "digest": "sha256:" + "0" * 64}

# These would wait for roles that are not running, so a parameter stops them just past the door.
WAITING = ("/v1/node", "/v1/sync", "/v1/keys/rotate")


def read_table():
    """Yields (method, path, blanks, words)."""
    for row in TABLE.strip().splitlines():
        methods, path, *words = row.replace("NS/", "/v1/namespaces/{namespace}/").split()
        words = [TRIGGER if word == "trigger" else word for word in words]
        blanks = BLANKS | dict(word.split("=") for word in words if "=" in word)
        for method in sorted(METHODS) if methods == "*" else methods.split(","):
            own = path.replace("[/{name}]", "" if method == "POST" else "/{name}")
            for kind in blanks.get("kind", "").split(","):
                yield method, own, blanks | {"kind": kind}, set(words)


class Scene:
    def __init__(self, controller):
        self.controller = controller
        self.everywhere = {role: self.make("/v1", role) for role in USERS}
        self.everywhere |= {role: role_token(role) for role in PLATFORM}
        self.in_shop = {role: self.make("/v1/namespaces/shop", role) for role in USERS}
        self.in_bank = {role: self.make("/v1/namespaces/bank", role) for role in USERS}

        route = trigger(prefix="/shop", auth="apiKey")["spec"]
        for name, spec in ("route", route), ("watcher", WATCHER):
            self.put(f"shop/secrets/of-{name}", data(password="hunter2"))
            self.put(f"shop/triggers/{name}", {"spec": spec | {"secret": f"of-{name}"}})
        self.put("bank/configs/rates", data(rate="1"))

    def make(self, place, role):
        reply = self.controller.api("POST", f"{place}/tokens", {"name": role, "role": role})
        assert reply.status == 201, reply
        return reply.json()["token"]

    def ask(self, token, method, path, body=None):
        path = path if path.startswith("/") else f"/v1/namespaces/{path}"
        return self.controller.api(method, path, body, {"Prefer": "respond-async"}, token)

    def put(self, path, body, token=ADMIN_TOKEN):
        reply = self.ask(token, "PUT", path, body)
        assert reply.status in (200, 201), reply


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    home = tmp_path_factory.mktemp("access")
    controller = Controller(home, "sqlite:store.db", "sqlite:queue.db")
    try:
        yield Scene(controller.await_ready())
    finally:
        controller.end()


def test_the_table_has_every_route_and_every_kind():
    assert {(method, path) for method, path, *_ in read_table()} == set(endpoint_table())
    kinds = {}
    for method, path, blanks, _ in read_table():
        if "{kind}" in path:
            kinds.setdefault((method, path), set()).add(blanks["kind"])
    writable = {"secrets", "configs", "runtimes", "functions", "triggertypes", "triggers"}
    assert all(found == writable for found in kinds.values())


def expectations(scene, path, words):
    """Yields (who, token, the status with which it is refused or None)."""
    is_open, in_namespace = "anybody" in words, "{namespace}" in path
    reaches_own = "wide" not in words if in_namespace else "narrowed" in words
    reaches_foreign = "shared" in words if in_namespace else reaches_own

    def verdict(is_allowed):
        return None if is_allowed or is_open else 403

    for who, token in scene.everywhere.items():
        yield who, token, verdict(who in words)
    for role in USERS:
        yield f"{role} of shop", scene.in_shop[role], verdict(role in words and reaches_own)
        yield f"{role} of bank", scene.in_bank[role], verdict(role in words and reaches_foreign)
    yield "admin.token", ADMIN_TOKEN, verdict("admin" in words)
    yield "a stranger", "kaon_" + "0" * 64, None if is_open else 401


def test_every_route_against_every_role_and_a_foreign_namespace(scene):
    wrong = []
    for method, path, blanks, words in read_table():
        target = path.format(namespace="shop", **blanks) + "?stop=1" * (path in WAITING)
        for who, token, refusal in expectations(scene, path, words):
            status = scene.ask(token, method, target).status
            if (status if status in (401, 403) else None) != refusal or status == 500:
                wrong.append(f"{who}: {method} {target} gave {status}")
    assert not wrong, "\n".join(wrong)


def test_a_list_of_all_objects_has_only_the_tokens_namespace_and_what_is_for_all(scene):
    items = scene.ask(scene.in_bank["view"], "GET", "/v1/objects").json()["items"]
    seen = {(item["kind"], item["metadata"]["namespace"]) for item in items}
    assert {pair for pair in seen if pair[1] != "bank"} == {
        ("Runtime", "default"),
        ("TriggerType", "default"),
    }
    assert ("Config", "bank") in seen
    assert "python" in names(scene.ask(scene.in_bank["view"], "GET", "default/runtimes").json())
    refused(scene.ask(scene.in_bank["view"], "GET", "default/secrets"), 403, "only for namespace")

    cursor = scene.ask(ADMIN_TOKEN, "GET", "/v1/objects?limit=1").json()["metadata"]["continue"]
    refused(scene.ask(scene.in_bank["view"], "GET", f"/v1/objects?continue={cursor}"), 400)
    listed = scene.ask(scene.in_bank["admin"], "GET", "/v1/tokens").json()["items"]
    assert {token["namespace"] for token in listed} == {"bank"}


@pytest.mark.parametrize(
    ("role", "kinds"),
    [
        ("router", "tokens secrets runtimes revisions functions triggers"),
        ("executor", "secrets configs runtimes revisions functions"),
        ("builder", "runtimes revisions functions"),
        ("ingress", "triggers"),
        (TRIGGER, "secrets functions triggertypes triggers"),
        ("admin", "secrets configs runtimes revisions functions triggertypes triggers"),
    ],
)
def test_each_role_follows_only_the_kinds_that_it_needs(scene, role, kinds):
    every = "tokens secrets configs runtimes revisions functions triggertypes triggers"
    token = scene.everywhere[role]
    replies = {kind: scene.ask(token, "GET", f"/v1/objects?kinds={kind}") for kind in every.split()}
    assert [kind for kind, reply in replies.items() if reply.status == 200] == kinds.split()
    assert not [kind for kind, reply in replies.items() if b"hunter2" in reply.body]


def test_a_role_keeps_to_the_triggers_of_its_type(scene):
    watcher, router, ingress = (role_token(name) for name in (TRIGGER, "router", "ingress"))
    secret = scene.ask(router, "GET", "shop/secrets/of-route/data?trigger=route").json()
    assert secret["spec"]["data"] == {"password": "hunter2"}
    for path in "of-watcher/data?trigger=watcher", "of-watcher/data?trigger=route":
        refused(scene.ask(router, "GET", f"shop/secrets/{path}"), 403, "no trigger of type http")
    refused(scene.ask(watcher, "GET", "/v1/queue?carrier=queue"), 403, "its own type")

    lag, address = {"status": {"lag": 1}}, {"status": {"ingress": {"name": "x"}}}
    assert scene.ask(watcher, "PATCH", "shop/triggers/watcher/status", lag).status == 200
    refused(scene.ask(watcher, "PATCH", "shop/triggers/route/status", lag), 403)
    assert scene.ask(ingress, "PATCH", "shop/triggers/route/status", address).status == 200
    refused(scene.ask(ingress, "PATCH", "shop/triggers/route/status", lag), 403)


def test_a_role_is_given_nothing_that_opens_more_than_its_own_token(scene, tmp_path):
    secrets = scene.controller.log_path.parent / "secrets"
    given = {}
    for role in PLATFORM:
        (tmp_path / role).mkdir()
        subprocess.run([BINARY, "role-keys", role, secrets, tmp_path / role], check=True)
        given[role] = {file.name: file.read_text() for file in (tmp_path / role).iterdir()}
        assert given[role].pop("api.token") == role_token(role)
    assert {role: sorted(files) for role, files in given.items() if files} == {
        "router": ["admin.digest", "role.token"],
        "executor": ["role.token"],
        "builder": ["role.token"],
    }

    digest = given["router"]["admin.digest"]
    for token in (
        ROLE_SECRET,
        digest,
        role_token("executor", admin_token=digest),
        role_token(TRIGGER).rpartition(".")[0],
        role_token("router").replace("router", "builder"),
    ):
        refused(scene.ask(token, "GET", "/v1/identity"), 401)


def test_a_trigger_controller_in_a_pod_works_with_the_token_in_its_file(scene, tmp_path):
    secrets = scene.controller.log_path.parent / "secrets"
    subprocess.run([BINARY, "role-keys", "trigger-cron", secrets, tmp_path], check=True)
    cron = {"type": "cron", "config": {"schedule": "@yearly"}, "functions": ["f"]}
    scene.put("shop/triggers/yearly", {"spec": cron})

    env = {"KAON_URL": scene.controller.api_address, "KAON_TOKEN_FILE": str(tmp_path / "api.token")}
    with subprocess.Popen([BINARY.with_name("kaon-trigger-cron")], env=os.environ | env) as program:
        try:
            path = "/v1/namespaces/shop/triggers/yearly"
            wait_until(lambda: scene.controller.read(path)["status"].get("observedGeneration"))
        finally:
            program.kill()


def test_a_token_of_one_namespace_makes_no_trigger_that_reaches_beyond_it(scene):
    token = scene.in_bank["deploy"]
    for body, field in (
        (trigger(path="/shop/login"), "spec.config"),
        (trigger(prefix="/", host="example.com"), "spec.config"),
        (trigger(path="/a", ingressAnnotations={"a": "b"}), "spec.config.ingressAnnotations"),
        (trigger(path="/a", ingressTlsSecret="kaon-keys"), "spec.config.ingressTlsSecret"),
        ({"spec": WATCHER}, "spec.secret"),
    ):
        path = f"bank/triggers/{unique()}"
        assert refused(scene.ask(token, "PUT", path, body), 403, "all namespaces")["field"] == field

        # What has been granted may then be looked after.
        scene.put(path, body, scene.everywhere["deploy"])
        assert scene.ask(token, "PATCH", path, {"spec": {"functions": ["g"]}}).status == 200
        assert scene.ask(token, "DELETE", path).status == 200

    scene.put("bank/triggers/own", trigger(prefix="/bank"), token)
    scene.put("bank/triggers/below", trigger(path="/bank/login"), token)
    scene.put("bank/triggers/watcher", {"spec": WATCHER | {"secret": "kubeconfig"}}, token)
    moved = {"spec": {"config": {"prefix": "/shop/cart"}}}
    refused(scene.ask(token, "PATCH", "bank/triggers/own", moved), 403, "overlaps")
    refused(scene.ask(token, "PATCH", "bank/triggers/watcher", {"spec": {"secret": None}}), 403)
