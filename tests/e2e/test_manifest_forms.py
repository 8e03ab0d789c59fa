"""Manifests as people really save them give the same objects as clean ones."""

import json
import re
import subprocess

import pytest
import yaml

from harness import BINARY, SANITIZER_REPORT, unique, write_files

NATIVE = """
apiVersion: kaon/v1
kind: Function
metadata: {name: bill, labels: {team: shop}}
spec:
  runtime: python
  source: {path: ../main.py}
  env: {GREETING: "grüß dich", RETRIES: 3}
  scale: {min: 1, max: 4}
  build: {skip: true}
---
apiVersion: kaon/v1
kind: Trigger
metadata: {name: bill, labels: {team: shop}}
spec:
  type: http
  config: {prefix: /bill, methods: [GET, POST]}
  functions: [bill]
"""
FISSION = """
kind: ArchiveUploadSpec
name: code
include: [main.py]
---
apiVersion: fission.io/v1
kind: Environment
metadata: {name: python}
spec:
  version: 3
  runtime: {image: fission/python-env, container: {env: [{name: GREETING, value: grüß dich}]}}
---
apiVersion: fission.io/v1
kind: Package
metadata: {name: code}
spec:
  environment: {name: python}
  deployment: {type: url, url: "archive://code"}
---
apiVersion: fission.io/v1
kind: Function
metadata: {name: bill}
spec:
  environment: {name: python}
  package: {packageref: {name: code}}
  functionTimeout: 45
  InvokeStrategy: {ExecutionStrategy: {ExecutorType: newdeploy, MinScale: 1, MaxScale: 4}}
---
apiVersion: fission.io/v1
kind: HTTPTrigger
metadata: {name: bill}
spec:
  prefix: /bill
  keepPrefix: true
  methods: [GET, POST]
  functionref: {type: function-weights, functionweights: {bill: 100}}
"""
KUBELESS = """
apiVersion: kubeless.io/v1beta1
kind: Function
metadata: {name: bill}
spec:
  runtime: python3.7
  handler: bill.main
  timeout: 45
  function: |
    def main(event, context):
        return "grüß dich"
---
apiVersion: kubeless.io/v1beta1
kind: CronJobTrigger
metadata: {name: nightly}
spec: {function-name: bill, schedule: 0 2 * * *}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: limits}
data: {most: 12}
"""
# What each family may leave unset in a function's spec.
UNSET = {"native": ["timeout", "secrets"], "fission": ["secrets", "podspec"], "kubeless": ["deps"]}
SAMPLES = {"native": NATIVE, "fission": FISSION, "kubeless": KUBELESS}


class Dumper(yaml.SafeDumper):
    """Writes code as a block, as people do, so that line ends reach into it."""

    def represent_str(self, data):
        style = "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


Dumper.add_representer(str, Dumper.represent_str)


def as_yaml(objects):
    return yaml.dump_all(objects, Dumper=Dumper, allow_unicode=True, sort_keys=False)


def with_scalars(value, change):
    if isinstance(value, dict):
        return {key: with_scalars(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [with_scalars(item, change) for item in value]
    return change(value)


def quoted(value):
    return value if value is None or isinstance(value, str) else json.dumps(value)


def with_nulls(objects, family, null):
    for each in objects:
        each["status"] = None
        if "metadata" in each:
            each["metadata"].update(creationTimestamp=None, namespace=None, annotations=None)
        if each["kind"] == "Function":
            each["spec"].update(dict.fromkeys(UNSET[family]))
    return as_yaml(objects).replace(": null", f": {null}")


def with_comments(text):
    lines = (line if line.startswith("    ") else f"{line}  # née: x" for line in text.splitlines())
    return "# “About” this file\n" + "\n".join(lines) + "\n# the end"


def with_anchors(objects):
    """One list, in which every mapping of metadata is merged into the next."""
    items, earlier = [], ""
    for index, each in enumerate(objects):
        pairs = [f"{key}: {json.dumps(value)}" for key, value in each.items() if key != "metadata"]
        if "metadata" in each:
            own = json.dumps(each["metadata"])
            pairs.append(f"metadata: &m{index} {{<<: [{own}{earlier}]}}")
            earlier = f", *m{index}"
        items.append("- {" + ", ".join(pairs) + "}\n")
    return "".join(items)


def as_list(objects):
    return {"apiVersion": "v1", "kind": "List", "metadata": {}, "items": objects}


def crlf(text):
    return text.replace("\n", "\r\n")


FORMS = {
    "byte-order mark": lambda objects, _: as_yaml(objects).encode("utf-8-sig"),
    "joined files": lambda objects, _: "---\n".join(f"\ufeff{as_yaml([o])}" for o in objects),
    "CRLF": lambda objects, _: crlf(as_yaml(objects)),
    "UTF-16": lambda objects, _: crlf(as_yaml(objects)).encode("utf-16"),
    "UTF-16, big-endian": lambda objects, _: f"\ufeff{as_yaml(objects)}".encode("utf-16-be"),
    "Windows-1252": lambda objects, _: crlf(with_comments(as_yaml(objects))).encode("cp1252"),
    "comments": lambda objects, _: with_comments(as_yaml(objects)),
    "anchors and merge keys": lambda objects, _: with_anchors(objects),
    "empty documents": lambda objects, _: (
        "%YAML 1.1\n---\n"
        + re.sub("(?m)^---$", "---\n# gone\n---\n{}\n--- null\n...\n---", as_yaml(objects))
        + "---\n[]\n---\n{apiVersion: v1, kind: List, items: null}\n---\n"
    ),
    "null": lambda objects, family: with_nulls(objects, family, "null"),
    "null as a tilde": lambda objects, family: with_nulls(objects, family, "~"),
    "null as nothing": lambda objects, family: with_nulls(objects, family, ""),
    "quoted numbers": lambda objects, _: as_yaml(with_scalars(objects, quoted)),
    "capital booleans": lambda objects, _: as_yaml(objects).replace(": true", ": True"),
    "sorted keys": lambda objects, _: yaml.safe_dump_all(objects),
    "JSON": lambda objects, _: json.dumps(objects),
    "JSON with tabs": lambda objects, _: crlf(json.dumps(objects, indent="\t")),
    "JSON as kubectl lists it": lambda objects, _: json.dumps(as_list(objects), indent=4),
    "JSON as jq prints it": lambda objects, _: "\n".join(json.dumps(o, indent=2) for o in objects),
    "JSON in UTF-16": lambda objects, _: "\n".join(map(json.dumps, objects)).encode("utf-16"),
}


@pytest.fixture(scope="module")
def convert(tmp_path_factory):
    home = tmp_path_factory.mktemp("forms")

    def run(content):
        content = content.encode() if isinstance(content, str) else content
        write_files(home, {"main.py": "def main(): pass\n", "specs/app.yaml": content})
        command = [BINARY, "convert", "-f", "specs"]
        result = subprocess.run(command, cwd=home, capture_output=True, text=True, check=False)
        assert result.returncode == 0 and not SANITIZER_REPORT.search(result.stderr), result.stderr
        assert "warning" not in result.stderr
        return list(yaml.safe_load_all(result.stdout))

    return run


@pytest.fixture(scope="module", params=SAMPLES)
def clean(request, convert):
    objects = convert(SAMPLES[request.param])
    assert {"Function", "Trigger"} <= {each["kind"] for each in objects}
    assert "grüß dich" in str(objects)
    return request.param, objects


@pytest.mark.parametrize("form", FORMS)
def test_a_manifest_gives_the_same_objects_however_it_was_saved(convert, clean, form):
    family, expected = clean
    assert convert(FORMS[form](list(yaml.safe_load_all(SAMPLES[family])), family)) == expected


def test_a_triggers_config_is_stored_the_same_too(server):
    """Its keys are typed by the TriggerType, which only a server has."""
    name = unique()
    config = {"prefix": f"/{name}", "stripPrefix": True}
    trigger = {"apiVersion": "kaon/v1", "kind": "Trigger", "metadata": {"name": name}}
    trigger["spec"] = {"type": "http", "config": config, "functions": [name]}
    server.cli("apply", "-f", "-", stdin=as_yaml([trigger]))
    config["host"] = None
    for form in ("quoted numbers", "capital booleans"):
        applied = server.cli("apply", "-f", "-", stdin=FORMS[form]([trigger], "native"))
        assert applied.stdout == f"trigger {name} unchanged\n"
