"""Build step: precompile.py IMAGE EXTRAS ADAPTERS SOURCE... writes the runtime's bytecode.

The image is what every start reads: the bytecode's magic number, then the code of _kaon/image.py
and the globals to run it in. The extras are the modules that most functions never need, and the
adapters are for the functions of other platforms.
"""

import __future__

import ast
import marshal
import sys
from importlib.util import MAGIC_NUMBER
from pathlib import Path
from types import CodeType

EXTRAS = ["applications", "calls", "heads", "lifespan", "style_asgi", "style_wsgi"]
ADAPTERS = [
    "api_gateway",
    "diversion",
    "fission",
    "foreign",
    "style_fission",
    "style_fission_fastapi",
    "style_kubeless",
    "style_lambda",
]


def compile_lean(source: Path) -> CodeType:
    """Leaves out docstrings, the types of functions, and __future__, which costs a file read."""
    tree = ast.parse(source.read_bytes())
    tree.body = [node for node in tree.body if getattr(node, "module", "") != "__future__"]
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
            node.returns = None
    flags = __future__.annotations.compiler_flag
    code: CodeType = compile(tree, f"_kaon/{source.name}", "exec", flags, optimize=2)
    return code


def main(image: Path, extras: Path, adapters: Path, *sources: Path) -> None:
    code = {f"_kaon.{path.stem}".removesuffix(".__init__"): compile_lean(path) for path in sources}
    installer = code.pop("_kaon.image")
    modules = {name: marshal.dumps(module) for name, module in code.items()}
    for part, names in (extras, EXTRAS), (adapters, ADAPTERS):
        part.write_bytes(marshal.dumps({f"_kaon.{n}": modules.pop(f"_kaon.{n}") for n in names}))
    image.write_bytes(MAGIC_NUMBER + marshal.dumps((installer, {"MODULES": modules})))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
