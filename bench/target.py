"""A server under load, and what its processes spend."""

import re
import time
from dataclasses import dataclass
from urllib.parse import urlsplit

from harness import Reply, descendants, read_proc, request


@dataclass(frozen=True)
class Target:
    name: str
    setting: str  # one server may be tried in several
    url: str
    front: tuple[int, ...]  # the pids of what takes the connections: the routers, or the proxy
    roots: tuple[int, ...]  # these and their descendants are the whole path

    def __str__(self) -> str:
        return f"{self.name} ({self.setting})" if self.setting else self.name

    def request(self, method: str, body: bytes | None = None) -> Reply:
        url = urlsplit(self.url)
        return request(url.netloc, method, url.path, body)

    def cpu_seconds(self) -> dict[int, float]:
        """So far, by pid, for the whole path."""
        spent = {}
        for pid in (pid for root in self.roots for pid in (root, *descendants(root))):
            try:
                spent[pid] = time.clock_gettime(_cpu_clock(pid))
            except OSError:  # it has ended
                continue
        return spent


def anonymous_bytes(pid: int) -> int:
    """Its own resident memory, which leaves out files and the kernel's socket buffers."""
    return int(re.findall(r"RssAnon:\s+(\d+)", read_proc(pid, "status"))[0]) * 1024


def cpu_nanoseconds(pid: int) -> int:
    """So far; 0 if it has ended."""
    try:
        return time.clock_gettime_ns(_cpu_clock(pid))
    except OSError:
        return 0


def _cpu_clock(pid: int) -> int:
    """As clock_getcpuclockid(3) makes it. It counts nanoseconds, where /proc counts ticks."""
    return ~pid << 3 | 2
