"""The compile cache: the bytecode of what loading imported from the function's folder.

    magic number | length of the index | index | bytecode | bytecode | ...

The index maps a source's path to the offset and length of its bytecode. Each block starts with
a hash, because marshal trusts its input. A revision never changes, so nothing can be stale.
"""

from __future__ import annotations

import _imp
import marshal
import posix
from _frozen_importlib_external import MAGIC_NUMBER, SourceFileLoader

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

HEADER_SIZE = 7  # three bytes of length allow an index of 16 MiB
HASH_SIZE = 8
MAX_BYTECODE = 240 << 20


def _seal(value: Any) -> bytes:
    data = marshal.dumps(value)
    return _imp.source_hash(0, data) + data


class CompileCache:
    def __init__(self, read_from: str | None, write_to: str | None) -> None:
        self._fd = -1
        self._index: dict[str, tuple[int, int]] = {}
        self._blocks_start = 0
        self._write_to = write_to
        self._new_blocks: list[bytes] = []
        self._new_size = 0
        if read_from:
            self._open(read_from)

    def _open(self, path: str) -> None:
        try:
            self._fd = posix.open(path, posix.O_RDONLY)
            header = posix.read(self._fd, HEADER_SIZE)
        except OSError:
            return
        if header.startswith(MAGIC_NUMBER):
            length = int.from_bytes(header[len(MAGIC_NUMBER) :], "big")
            self._index = self._read_block(HEADER_SIZE, length) or {}
            self._blocks_start = HEADER_SIZE + length

    def _read_block(self, offset: int, length: int) -> Any:
        block = memoryview(posix.pread(self._fd, length, offset))
        data = block[HASH_SIZE:]
        return marshal.loads(data) if _imp.source_hash(0, data) == block[:HASH_SIZE] else None

    def find(self, path: str) -> CodeType | None:
        if self._fd < 0 or path not in self._index:
            return None
        offset, length = self._index[path]
        code: CodeType | None = self._read_block(self._blocks_start + offset, length)
        return code

    def add(self, path: str, code: CodeType) -> None:
        if self._write_to and self._new_size + len(block := _seal(code)) <= MAX_BYTECODE:
            self._index[path] = (self._new_size, len(block))
            self._new_blocks.append(block)
            self._new_size += len(block)

    def finish(self) -> None:
        """Writes what was added, and lets go of everything: later imports compile as usual."""
        if self._fd >= 0:
            posix.close(self._fd)
        if self._write_to:
            index = _seal(self._index)
            try:
                with open(self._write_to, "wb") as file:
                    file.write(MAGIC_NUMBER + len(index).to_bytes(3, "big") + index)
                    file.writelines(self._new_blocks)
            except OSError:
                pass  # the function runs without it, and a part of a cache is safe to read
        self._fd, self._index, self._write_to, self._new_blocks = -1, {}, None, []


class CachingLoader(SourceFileLoader):
    def __init__(self, name: str, path: str, cache: CompileCache) -> None:
        super().__init__(name, path)
        self._cache = cache

    def get_code(self, fullname: str) -> CodeType:
        code = self._cache.find(self.path)
        if code is None:
            code = self.source_to_code(self.get_data(self.path), self.path)
            self._cache.add(self.path, code)
        return code
