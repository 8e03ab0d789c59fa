"""Steers generated requests to where they get past the first check, and keeps them harmless."""

import json
import random
import re

import schemathesis
from hypothesis import strategies

from api_support import data, function, tar_of

ENDLESS = ("watch", "follow")
TRUE = re.compile(r"\b(true|yes|on)\b", re.IGNORECASE)

SOUND_SPECS = {
    "Secret": data()["spec"],
    "Config": data()["spec"],
    "Function": function()["spec"],
    "Runtime": {"run": {"command": ["true"]}},
    "TriggerType": {},
    "Trigger": {"type": "queue", "config": {"topic": "x"}, "functions": ["x"]},
}
PLURALS = {kind: f"{kind.lower()}s" for kind in SOUND_SPECS}

ARCHIVES = strategies.binary() | strategies.builds(
    tar_of, strategies.dictionaries(strategies.text(min_size=1), strategies.binary())
)
for media_type in "application/x-tar", "application/octet-stream":
    schemathesis.openapi.media_type(media_type, ARCHIVES)


@schemathesis.serializer("application/x-ndjson")
def write_line(context, value):
    return value if isinstance(value, bytes) else json.dumps(value).encode() + b"\n"


def is_positive(case):
    return case.meta is not None and case.meta.generation.mode.is_positive


def dice_of(case):
    """The same for the same request, so that a run can be repeated."""
    return random.Random(
        json.dumps([case.path_parameters, case.query], default=str) + str(len(str(case.body)))
    )


def aim_at_what_exists(case):
    """Random names would nearly all be answered with 404. One request in four keeps them."""
    place, dice = case.path_parameters, dice_of(case)
    if dice.random() < 0.25:
        return
    known = {"namespace": "default", "name": "x", "target": "x", "letter": str(dice.randint(1, 50))}
    if "/revisions/" in case.path:
        known["name"] = "x@1"
    if case.method == "DELETE" and "kind" in place:
        del known["name"]
    place.update({key: value for key, value in known.items() if key in place})


def aim_at_its_kind(case):
    """The document cannot say that an object's kind is the one in its path. Returns whether the
    request now writes a whole object."""
    kind = case.body.get("kind") if isinstance(case.body, dict) else None
    is_whole = case.method in ("POST", "PUT") and isinstance(kind, str) and kind in SOUND_SPECS
    if is_whole and case.path_parameters.get("kind") in PLURALS.values():
        case.path_parameters["kind"] = PLURALS[kind]
        return True
    return False


def make_object_likely(case):
    """Nearly every generated object has some field that is refused. So this keeps two of them,
    in an object that is sound."""
    place, body = case.path_parameters, case.body
    dice = dice_of(case)

    def some_of(fields):
        return {name: fields[name] for name in dice.sample(sorted(fields), min(2, len(fields)))}

    body["spec"] = {**SOUND_SPECS[body["kind"]], **some_of(body.get("spec", {}))}
    body["metadata"] = some_of(body["metadata"]) if dice.random() < 0.2 else {}
    body["metadata"].update(name=place.get("name", f"y{dice.randrange(20)}"))


@schemathesis.hook
def before_call(context, case, kwargs):
    positive = is_positive(case)
    follows_link = positive and case.meta.phase.name.value == "stateful"
    if positive and case.path_parameters and not follows_link:
        aim_at_what_exists(case)
    if case.path_parameters and aim_at_its_kind(case) and positive:
        make_object_likely(case)

    # Only the server can make one of these.
    if positive and case.query:
        case.query.pop("continue", None)

    # Streams do not end. test_api_document.py checks their lines.
    for name in ENDLESS:
        if TRUE.search(str((case.query or {}).get(name))):
            case.query[name] = "false"

    # A Runtime that is stored has its commands run.
    if case.method != "GET" and "runtimes" in str((case.path_parameters or {}).get("kind")):
        case.query = {**(case.query or {}), "dryRun": "true"}
