"""Fission's objects as its command line saves them, with all their unset fields."""

import yaml


def fission(kind, name, spec, namespace=None, **more):
    metadata = {"creationTimestamp": None, "name": name, "namespace": namespace}
    return {"apiVersion": "fission.io/v1", "kind": kind, "metadata": metadata, "spec": spec, **more}


def deployment_config(uid="0b5c4a52-7d0e-4c55-9d3c-1f6f2a9e8b10"):
    return {"apiVersion": "fission.io/v1", "kind": "DeploymentConfig", "name": "shop", "uid": uid}


def environment(name="py", image="ghcr.io/fission/python-env", namespace=None, **spec):
    usual = {
        "builder": {},
        "imagepullsecret": "",
        "keeparchive": False,
        "poolsize": 3,
        "resources": {},
        "runtime": {"image": image},
        "version": 3,
    }
    return fission("Environment", name, usual | spec, namespace)


def archive(name, *include, **more):
    return {"include": list(include), "kind": "ArchiveUploadSpec", "name": name, **more}


def local(name):
    return {"checksum": {}, "type": "url", "url": f"archive://{name}"}


def package(name="code", env="py", **spec):
    usual = {
        "deployment": {"checksum": {}},
        "environment": {"name": env, "namespace": ""},
        "source": {"checksum": {}},
    }
    status = {"buildstatus": "pending" if "source" in spec else "none", "lastUpdateTimestamp": None}
    return fission("Package", name, usual | spec, status=status)


def function(name="hello", pkg="code", env="py", entrypoint="", strategy=None, **spec):
    execution = {"ExecutorType": "poolmgr", "MaxScale": 0, "MinScale": 0, "TargetCPUPercent": 0}
    usual = {
        "InvokeStrategy": {
            "ExecutionStrategy": execution | (strategy or {}),
            "StrategyType": "execution",
        },
        "configmaps": None,
        "environment": {"name": env, "namespace": ""},
        "package": {"functionName": entrypoint, "packageref": {"name": pkg, "namespace": ""}},
        "resources": {},
        "secrets": None,
    }
    return fission("Function", name, usual | spec)


def trigger(kind, name, target="hello", **spec):
    reference = {"functionweights": None, "name": target, "type": "name"}
    return fission(kind, name, {"functionref": reference} | spec)


def route(name="hello", target="hello", **spec):
    usual = {
        "createingress": False,
        "host": "",
        "ingressconfig": {"annotations": None, "host": "*", "path": "/any", "tls": ""},
        "method": "",
        "methods": ["GET"],
        "prefix": "",
        "relativeurl": "",
    }
    return trigger("HTTPTrigger", name, target, **(usual | spec))


def kubernetes(kind, name, **fields):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, **fields}


def saved(*objects):
    return yaml.safe_dump_all(objects).encode()
