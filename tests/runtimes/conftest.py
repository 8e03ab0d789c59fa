import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest

from stand_in import Runtime


def pytest_collection_modifyitems(items):
    """Ruby has no async handlers, so those cases would only repeat the plain ones."""

    def repeats(item):
        case = item.callspec.params if hasattr(item, "callspec") else {}
        return case.get("language") == "ruby" and case.get("kind") == "async "

    items[:] = [item for item in items if not repeats(item)]


@pytest.fixture(params=["python", "node", "ruby"])
def language(request):
    """Tests run once for each. A file about one language overrides this."""
    return request.param


@pytest.fixture
def start(language):
    """Starts runtime processes, which all see the same code folder."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="kaon-")))

        def start(**options):
            runtime = Runtime(language, folder, **options)
            stack.callback(runtime.stack.close)
            stack.callback(lambda: print(runtime.log()))
            return runtime

        yield start


@pytest.fixture
def serve(start, language):
    """serve(a source for each language, **fields of load) gives a runtime that has loaded."""

    def serve(python=None, node=None, ruby=None, **fields):
        runtime = start()
        answer = runtime.load({"python": python, "node": node, "ruby": ruby}[language], **fields)
        assert answer == {"type": "loaded"}, answer.get("message")
        return runtime

    return serve


@pytest.fixture
def refuse(start, language):
    """Like serve, for code that must fail to load. Gives the message."""

    def refuse(python=None, node=None, ruby=None, **fields):
        runtime = start()
        answer = runtime.load({"python": python, "node": node, "ruby": ruby}[language], **fields)
        assert answer["type"] == "failed"
        assert runtime.process.wait(10) != 0
        message = answer["message"]
        assert len(message.encode()) <= 8192
        for machinery in ("_kaon", "runtimes/", "importlib", "node:internal"):
            assert machinery not in message
        return message

    return refuse


@pytest.fixture
def returning(serve):
    """Like serve, given only the expression that the handler returns."""

    def returning(python, node=None, ruby=None):
        return serve(
            f"def handler(event, context):\n    return {python}\n",
            f"exports.handler = (event, context) => ({node or python});\n",
            f"def handler(event, context) = ({ruby or python})\n",
        )

    return returning
