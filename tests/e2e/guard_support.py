"""Routes with guards, all to one function that shows what it got."""

import base64

from harness import unique

# It also answers for CORS itself, as a function that was written for another platform may.
ECHO = """
    import hashlib

    def handler(event, context):
        seen = {
            "headers": dict(event.headers),
            "params": dict(event.params),
            "path": event.path,
            "sha256": hashlib.sha256(event.body).hexdigest(),
        }
        return context.response(seen, 200, {"Access-Control-Allow-Origin": "https://own.example.com"})
"""


class Route:
    """Below a prefix of its own. Its trigger and its Secret, if it has values, share its name."""

    def __init__(self, server, function, *config, values=None):
        self.server, self.name = server, unique("guarded")
        self.path = f"/{self.name}"
        if values is not None:
            self.set_secret(values)
            config = (*config, "--secret", self.name)
        self.set("--function", function, f"prefix={self.path}", *config)

    def set(self, *words, check=True):
        return self.server.cli("trigger", "set", self.name, *words, check=check)

    def set_secret(self, values, *flags, check=True):
        pairs = (f"{key}={value}" for key, value in values.items())
        return self.server.cli("secret", "set", self.name, *pairs, *flags, check=check)

    def get(self, headers=None, below=""):
        return self.server.get(self.path + below, headers=headers)

    def post(self, body, headers=None):
        return self.server.post(self.path, body, headers=headers)


def seen(reply):
    """The headers that the function got."""
    assert reply.status == 200, reply.body
    return reply.json()["headers"]


def basic(user, password):
    return {"Authorization": "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()}


def bearer(token):
    return {"Authorization": f"Bearer {token}"}
