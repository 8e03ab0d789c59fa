"""Imports the runtime's modules from the precompiled image, with no search of the disk."""

from __future__ import annotations

import marshal
import sys
from _frozen_importlib import ModuleSpec

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    MODULES: dict[str, bytes] = {}  # precompile.py supplies it

FOLDER = sys.argv[0].rpartition("/")[0]


def _read_more(wanted: str) -> None:
    for part in "extras", "adapters":
        with open(f"{FOLDER}/precompiled-{part}", "rb", 0) as modules:
            MODULES.update(marshal.loads(modules.read()))
        if wanted in MODULES:
            return


class ImageImporter:
    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name not in MODULES and name.startswith("_kaon."):
            _read_more(name)
        if name not in MODULES:
            return None
        return ModuleSpec(name, self, is_package=name == "_kaon")  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        exec(marshal.loads(MODULES[module.__name__]), module.__dict__)


sys.meta_path.insert(0, ImageImporter())
