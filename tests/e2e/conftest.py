from contextlib import ExitStack

import pytest

from harness import Server


@pytest.fixture(scope="session")
def shared_server():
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
