import signal
from contextlib import ExitStack, closing

import pytest

from harness import CLUSTER, Server
from trigger_support import Workbench

pytest.register_assert_rewrite("furnishings", "queue_contract")

# A shell ignores it in background jobs, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Gives each file to one worker, since its tests share servers. Go's tests share one too: the
    first build on a server compiles the standard library."""
    for item in items:
        case = item.callspec.params if hasattr(item, "callspec") else {}
        item.add_marker(
            pytest.mark.xdist_group("test_go" if case.get("runtime") == "go" else item.path.stem)
        )
        if "broker" in item.fixturenames and item.path.stem != "test_trigger_queue":
            item.add_marker(pytest.mark.broker)


@pytest.fixture(scope="session")
def shared_server(request):
    if CLUSTER:
        yield request.getfixturevalue("shared_cluster")
        return
    server = Server()
    try:
        yield server.start()
    finally:
        server.close()


@pytest.fixture
def server(shared_server):
    """A server with default settings that many tests share: use harness.unique() names."""
    already_logged = len(shared_server.log())
    yield shared_server
    print(shared_server.log()[already_logged:])
    shared_server.check()


@pytest.fixture
def start_server():
    """Starts servers for this test alone: start_server(settings=..., user=..., env=...)."""
    with ExitStack() as stack:

        def start(settings=None, **options):
            server = Server(settings, **options)
            stack.callback(server.close)
            stack.callback(lambda: print(server.log()))
            return server.start()

        yield start


@pytest.fixture(scope="module")
def module_server():
    """A server for one file, whose tests may kill its roles or start it again."""
    server = Server()
    try:
        yield server.start()
    finally:
        server.close()


@pytest.fixture
def workbench(module_server):
    """Makes recording functions and triggers on the module's server, for this test alone."""
    if not module_server.process:
        module_server.start()
    already_logged = len(module_server.log())
    with Workbench(module_server) as made:
        yield made
        print(module_server.log()[already_logged:])
    module_server.check()


@pytest.fixture(scope="module")
def browser():
    """For one file only: while Playwright runs, its thread can start no other asyncio loop."""
    from console_support import chromium

    with chromium() as started:
        yield started


@pytest.fixture
def open_console(browser):
    """Opens consoles for this test alone: open_console(server, token=..., color_scheme=...)."""
    from console_support import Console

    with ExitStack() as stack:
        yield lambda *args, **options: stack.enter_context(
            closing(Console(browser, *args, **options))
        )


@pytest.fixture
def console(server, open_console):
    """A console of the shared server, signed in as its admin."""
    return open_console(server)


def pytest_terminal_summary(terminalreporter):
    """Prints what tests have recorded as a "figure". Reports carry those from xdist's workers."""
    reports = [*terminalreporter.getreports("passed"), *terminalreporter.getreports("failed")]
    properties = [pair for r in reports if r.when == "call" for pair in r.user_properties]
    if figures := sorted(text for name, text in properties if name == "figure"):
        terminalreporter.section("figures")
        terminalreporter.write_line("\n".join(figures))
