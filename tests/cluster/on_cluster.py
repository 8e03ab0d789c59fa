"""The pytest plugin that scripts/test-cluster adds. It turns the shared server into the release
that $KAON_CLUSTER names, and leaves out what left_out.yaml lists."""

from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
import yaml

import harness
import lab
from cluster import Cluster
from release import Release

BY_REASON, BY_IMAGE = yaml.safe_load_all(Path(__file__).with_name("left_out.yaml").read_text())
LEFT_OUT = [
    *BY_REASON.values(),
    *(tests for image, tests in BY_IMAGE.items() if not lab.has_image(image)),
]
SHARED = pytest.StashKey()


def names_of(item):
    """All that the table may call a test."""
    file = item.path.name
    fixtures = (f"fixture {name}" for name in item.fixturenames)
    return {file, f"{file}::{item.originalname}", f"{file}::{item.name}", *fixtures}


def is_left_out(item):
    patterns = (pattern.replace("[", "[[]") for listed in LEFT_OUT for pattern in listed)
    names = names_of(item)
    return any(fnmatchcase(name, pattern) for pattern in patterns for name in names)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    left_out = [item for item in items if item.path.parent.name == "e2e" and is_left_out(item)]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


@pytest.fixture(scope="session")
def shared_cluster(pytestconfig):
    cluster = Cluster(Release(harness.CLUSTER))
    try:
        pytestconfig.stash[SHARED] = cluster.start()
        yield cluster
    finally:
        cluster.close()


@pytest.fixture
def cluster(shared_cluster):
    """The installation that all tests share: use harness.unique() names."""
    already_logged = len(shared_cluster.log())
    yield shared_cluster
    print(shared_cluster.log()[already_logged:])
    shared_cluster.check()


@contextmanager
def sweeping(config):
    """Deletes what is named by unique() meanwhile, since the node has room for few pods."""
    first = len(harness.names_given)
    yield
    names = harness.names_given[first:]
    del harness.names_given[first:]
    cluster = config.stash.get(SHARED, None)
    if not cluster or not names:
        return
    for kind in ("triggers", "functions", "runtimes"):
        for found in cluster.read(f"/v1/objects?kinds={kind}")["items"]:
            metadata = found["metadata"]
            path = f"/v1/namespaces/{metadata['namespace']}/{kind}/{metadata['name']}"
            if any(name in path for name in names):
                cluster.api("DELETE", path)


@pytest.fixture(autouse=True)
def _sweep_after_test(pytestconfig):
    with sweeping(pytestconfig):
        yield


@pytest.fixture(autouse=True, scope="module")
def _sweep_after_file(pytestconfig):
    with sweeping(pytestconfig):
        yield


@pytest.fixture(autouse=True, scope="module")
def _refuse_own_servers(request):
    """A test that started one would pass here without having met the chart."""
    with pytest.MonkeyPatch.context() as patch:
        if request.path.parent.name == "e2e":
            patch.setattr(harness.Server, "start", Cluster.refuse)
        yield
