"""What starting an interpreter costs with no platform at all."""

import functools
import os
import statistics
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

LOCATORS = {
    "python": ["python3", "-I", "-S", "-c", "import sys; print(sys.executable)"],
    "node": ["node", "-p", "process.execPath"],
}


@functools.cache
def interpreter(runtime: str) -> str:
    """The binary that Kaon runs. What is on PATH may be a shim, many times slower to start."""
    return os.path.realpath(subprocess.check_output(LOCATORS[runtime], text=True).strip())


def run_python(program: str = "pass") -> float:
    """Seconds for `python3 -I -S -c PROGRAM`, in an environment like a function's."""
    command = [interpreter("python"), "-I", "-S", "-c", program]
    env = {"LANG": "C.UTF-8", "OPENBLAS_NUM_THREADS": "1"}
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(command[0], command, env), 0)
    seconds = time.perf_counter() - start
    if status != 0:
        raise RuntimeError(f"{command} failed")
    return seconds


def python_start(program: str, samples: int) -> float:
    """The median of runs with no pause between them, which is the baseline at its best."""
    return statistics.median(run_python(program) for _ in range(samples))


def python_starts_per_second(count: int) -> float:
    """With every core busy starting them."""
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
        start = time.perf_counter()
        list(threads.map(run_python, ["pass"] * count))
        return count / (time.perf_counter() - start)
