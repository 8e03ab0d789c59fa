"""Build step: precompile.py OUTPUT SOURCE... writes the file that start.py reads.

That is the bytecode's magic number, then the code of _kaon/image.py and the globals to run it in.
"""

import __future__

import ast
import marshal
import sys
from importlib.util import MAGIC_NUMBER
from pathlib import Path
from types import CodeType


def compile_lean(source: Path) -> CodeType:
    """Leaves out docstrings, and the import of __future__, which would cost a file read."""
    tree = ast.parse(source.read_bytes())
    tree.body = [node for node in tree.body if getattr(node, "module", "") != "__future__"]
    flags = __future__.annotations.compiler_flag
    code: CodeType = compile(tree, f"_kaon/{source.name}", "exec", flags, optimize=2)
    return code


def main(output: Path, *sources: Path) -> None:
    code = {f"_kaon.{path.stem}".removesuffix(".__init__"): compile_lean(path) for path in sources}
    installer = code.pop("_kaon.image")
    modules = {name: marshal.dumps(module) for name, module in code.items()}
    output.write_bytes(MAGIC_NUMBER + marshal.dumps((installer, {"MODULES": modules})))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
