"""Routes that take JSON Web Tokens, which PyJWT makes."""

import base64
import datetime
import hmac
import json
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import jwt
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed448, ed25519, rsa

from guard_support import ECHO, Route, bearer, seen
from harness import wait_until
from wire import assert_problem

PEM = serialization.Encoding.PEM
SHARED = "a secret that is long enough for the longest of the three digests!"


@pytest.fixture(scope="module")
def echo(shared_server):
    return shared_server.deploy(ECHO, route=False)


@pytest.fixture
def route(server, echo):
    return lambda *config, **options: Route(server, echo, "auth=jwt", *config, **options)


@pytest.fixture(scope="module")
def keys():
    """A private key for each algorithm."""
    one_rsa = rsa.generate_private_key(65537, 2048)
    return {
        **{f"{family}{bits}": one_rsa for family in ("RS", "PS") for bits in (256, 384, 512)},
        "ES256": ec.generate_private_key(ec.SECP256R1()),
        "ES384": ec.generate_private_key(ec.SECP384R1()),
        "ES512": ec.generate_private_key(ec.SECP521R1()),
        "EdDSA": ed25519.Ed25519PrivateKey.generate(),
    }


def public_pem(key, form=serialization.PublicFormat.SubjectPublicKeyInfo):
    return key.public_key().public_bytes(PEM, form).decode()


def private_pem(key):
    form = serialization.PrivateFormat.PKCS8
    return key.private_bytes(PEM, form, serialization.NoEncryption()).decode()


def certificate_of(key):
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "localhost")])
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    draft = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    draft = draft.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), False)
    return draft.sign(key, hashes.SHA256()).public_bytes(PEM).decode()


def jwk_of(key, algorithm, **members):
    written = jwt.get_algorithm_by_name(algorithm).to_jwk(key.public_key())
    return json.loads(written) | members


def token(key, algorithm, headers=None, **claims):
    return bearer(jwt.encode({"sub": "ann", **claims}, key, algorithm, headers))


def assert_refused(reply, cause):
    assert_problem(reply, 401, "unauthorized")
    assert cause in reply.json()["detail"]


def test_every_algorithm_with_keys_in_every_form(route, keys):
    edwards = ed448.Ed448PrivateKey.generate()
    as_pem = {
        "rsa.pem": public_pem(keys["RS256"], serialization.PublicFormat.PKCS1),
        "p256.crt": certificate_of(keys["ES256"]),
        "p384.pem": "\ufeff" + public_pem(keys["ES384"]).replace("\n", "\r\n"),
        "p521.pem": public_pem(keys["ES512"]),
        "ed25519.pem": public_pem(keys["EdDSA"]),
        "ed448.pem": public_pem(edwards),
        "secret": SHARED,
    }
    as_jwk = {
        "set.json": json.dumps({"keys": [jwk_of(key, name) for name, key in keys.items()]}),
        "one.json": json.dumps(jwk_of(edwards, "EdDSA")),
        "shared.json": jwt.get_algorithm_by_name("HS256").to_jwk(SHARED),
    }
    signers = [*keys.items(), ("EdDSA", edwards), *((f"HS{n}", SHARED) for n in (256, 384, 512))]
    for shop in (route(values=as_pem), route(values=as_jwk)):
        for algorithm, key in signers:
            good = jwt.encode({"sub": "ann"}, key, algorithm)
            assert seen(shop.get(bearer(good)))["kaon-user"] == "ann", algorithm
            start, _, signature = good.split(".")
            other = jwt.encode({"sub": "bob"}, key, algorithm).split(".")[1]
            assert_refused(shop.get(bearer(f"{start}.{other}.{signature}")), "signature is wrong")


def test_the_function_gets_the_claims_and_the_token(route):
    shop = route("authParameter=access_token", values={"secret": SHARED})
    claims = {"sub": "zoë\r\nkaon-trigger: x", "roles": ["a", 1, None], "name": "\x7f😀"}
    sent = token(SHARED, "HS256", **claims)
    headers = seen(shop.get(sent))
    assert json.loads(headers["kaon-claims"]) == claims
    assert headers["kaon-user"] == "zo%C3%AB%0D%0Akaon-trigger:%20x"
    assert (headers["kaon-auth"], headers["kaon-trigger"]) == ("jwt", shop.name)
    assert headers["authorization"] == sent["Authorization"]

    nameless = jwt.encode({}, SHARED, "HS256")
    assert "kaon-user" not in seen(shop.get(below=f"?access_token={nameless}"))


def test_times_issuers_and_audiences(route):
    shop, now = route(values={"secret": SHARED}), int(time.time())

    def get(**claims):
        return shop.get(token(SHARED, "HS256", **claims))

    assert get(exp=now + 3600.5, nbf=now + 10, iss="anyone").status == 200
    assert_refused(get(exp=now - 60), "has expired")
    assert_refused(get(nbf=now + 3600), "not valid yet")
    assert_refused(get(exp="never"), "must be numbers")
    assert_refused(get(aud="shop"), "jwtAudience")

    shop.set("jwtIssuer=id", "jwtAudience=shop,till")
    assert get(iss="id", aud="till").status == get(iss="id", aud=["bank", "shop"]).status == 200
    for audience in ({}, {"aud": "Shop"}, {"aud": ["bank"]}, {"aud": "*"}):
        assert_refused(get(iss="id", **audience), "jwtAudience")
    for issuer in ({}, {"iss": "other"}):
        assert_refused(get(aud="shop", **issuer), "jwtIssuer")
    shop.set("jwtAudience=*")
    assert get(iss="id").status == get(iss="id", aud="bank").status == 200


def test_a_token_cannot_choose_a_weaker_check(route, keys):
    pem, note = public_pem(keys["ES256"]), "a note, which is long enough to be a shared secret"
    shop = route(values={"secret": pem, "note": note})

    def encode(data):
        return base64.urlsafe_b64encode(data).rstrip(b"=").decode()

    def by_hand(algorithm, secret):
        text = encode(json.dumps({"alg": algorithm}).encode()) + "." + encode(b"{}")
        return bearer(f"{text}.{encode(hmac.digest(secret.encode(), text.encode(), 'sha256'))}")

    stranger = ec.generate_private_key(ec.SECP256R1())
    for headers, cause in [
        (token(None, "none"), "not a signed JWT"),
        (by_hand("none", ""), "algorithm is not supported"),
        (by_hand("HS256", pem), "no key"),
        (by_hand("HS256", note), "no key"),
        (by_hand("ES256", ""), "signature is wrong"),
        (token(stranger, "ES256", {"jwk": jwk_of(stranger, "ES256")}), "signature is wrong"),
        (token(keys["ES256"], "ES256", {"crit": ["x"], "x": 1}), "extensions"),
        (token(keys["ES256"], "ES256", padding="x" * 16384), "longer than"),
        *((bearer(text), "not a signed JWT") for text in ("a", "..", "e30.e30.a.b", "W10.e30.AA")),
        ({}, "needs a bearer token"),
    ]:
        assert_refused(shop.get(headers), cause)


def test_keys_that_are_unsafe_are_refused(server, route, keys):
    shop = route(values={"secret": SHARED})
    shop.set("auth=apiKey")
    for value, complaint in [
        ("short", "secret: a shared secret needs at least 32 bytes"),
        (private_pem(keys["ES256"]), "not a private key"),
        (public_pem(rsa.generate_private_key(65537, 1024)), "RSA of 2048 to 8192 bits"),
    ]:
        shop.set_secret({"secret": value})
        assert complaint in shop.set("auth=jwt", check=False).stderr


class Provider(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append((self.path, self.headers["Authorization"]))
        body = json.dumps({"keys": self.server.keys}).encode()
        self.send_response(200 if self.server.keys else 500)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def provider(tmp_path, keys):
    """Publishes its keys over TLS, under a certificate of its own."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as made:
        made.keys, made.asked, made.certificate = [], [], certificate_of(keys["ES384"])
        made.url = f"https://localhost:{made.server_port}/keys?v=1"
        (tmp_path / "tls.pem").write_text(made.certificate + private_pem(keys["ES384"]))
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(tmp_path / "tls.pem")
        made.socket = context.wrap_socket(made.socket, server_side=True)
        threading.Thread(target=made.serve_forever, args=[0.02]).start()
        yield made
        made.shutdown()


def test_jwks(server, route, keys, provider):
    shared = json.loads(jwt.get_algorithm_by_name("HS256").to_jwk(SHARED))
    provider.keys = [
        {"kty": "unheard-of"},
        shared,
        jwk_of(keys["EdDSA"], "EdDSA", use="enc"),
        jwk_of(keys["RS256"], "RS256", kid="old", alg="RS256"),
    ]
    old = token(keys["RS256"], "RS256", {"kid": "old"}, aud="shop")
    new = token(keys["ES256"], "ES256", {"kid": "new"}, aud="shop")

    shop = route(f"jwksUrl={provider.url}", "jwtAudience=shop")
    assert_problem(shop.get(old), 503, "unavailable")
    assert f"cannot get the keys at {provider.url}" in server.log()

    shop.set_secret({"ca": provider.certificate})
    shop.set("--secret", shop.name)
    assert [shop.get(old).status for _ in range(3)] == [200] * 3
    assert provider.asked == [("/keys?v=1", None)]

    began = time.monotonic()
    for algorithm, key in [("HS256", SHARED), ("EdDSA", keys["EdDSA"]), ("PS256", keys["PS256"])]:
        assert_refused(shop.get(token(key, algorithm, aud="shop")), "no key")

    provider.keys = [jwk_of(keys["ES256"], "ES256", kid="new")]
    wait_until(lambda: shop.get(new).status == 200, what="the new key", pause=0.1)
    assert_refused(shop.get(old), "no key")
    assert len(provider.asked) <= 2 + (time.monotonic() - began) / 3

    # The keys outlast a provider that fails.
    provider.keys, asked = [], len(provider.asked)
    wait_until(lambda: shop.get(old) and len(provider.asked) > asked, what="a fetch", pause=0.1)
    assert shop.get(new).status == 200
