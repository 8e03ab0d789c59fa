"""A template: a process that has loaded the code, and forks instances instead of serving."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import gc
import posix
import select
import sys

from _kaon import server

TYPE_CHECKING = False
if TYPE_CHECKING:
    import _socket
    from collections.abc import Callable

    from _kaon.control import Control

LAST_OWN_FD = 4


class Template:
    def __init__(self, control: Control) -> None:
        self._control = control
        self._instances: dict[int, object] = {}  # their ids, by pid
        self._renewals: list[Callable[[], object]] = []  # what each child does to share nothing

    def prepare(self) -> str | None:
        """Returns the reason if forking is not safe."""
        try:
            obstacle = _find_company() or self._check_leftovers()
        except OSError as error:
            return f"the process cannot be inspected: {error}"
        if obstacle:
            return obstacle
        for stream in sys.stdout, sys.stderr:  # the function may have put buffered ones here
            getattr(stream, "flush", bool)()
        gc.freeze()  # or each child's collector would write to, and so copy, every page
        return None

    def _check_leftovers(self) -> str | None:
        # The listing includes the descriptor that reads it.
        descriptors = [fd for fd in map(int, posix.listdir("/proc/self/fd")) if fd > LAST_OWN_FD]
        if len(descriptors) == 1 and sys.modules.keys().isdisjoint(
            ("_random", "mmap", "_multiprocessing", "numpy.random")
        ):
            return None
        from _kaon import leftovers

        try:
            self._renewals = leftovers.plan_renewals(descriptors)
        except leftovers.Unforkable as obstacle:
            return str(obstacle)
        return None

    def become_instance(self) -> _socket.socket:
        """Forks as the agent asks. Returns only in a child, with the socket to listen on."""
        # A signal alone could come just before the wait, and be slept through.
        exits, exits_writer = posix.pipe2(posix.O_NONBLOCK | posix.O_CLOEXEC)
        their_handler = _signal.signal(_signal.SIGCHLD, lambda *_: None)
        their_wakeup = _signal.set_wakeup_fd(exits_writer, warn_on_full_buffer=False)
        poller = select.poll()
        poller.register(exits, select.POLLIN)
        poller.register(self._control.socket, select.POLLIN)

        while True:
            if not self._control.has_message() and exits in dict(poller.poll()):
                posix.read(exits, 4096)
                self._report_exits()
            elif listener := self._fork(self._control.receive("fork")["instance"]):
                break

        _signal.set_wakeup_fd(their_wakeup)
        _signal.signal(_signal.SIGCHLD, their_handler or _signal.SIG_DFL)
        posix.close(exits)
        posix.close(exits_writer)
        return listener

    def _fork(self, instance: object) -> _socket.socket | None:
        descriptors = self._control.take_descriptors()
        try:
            pid = posix.fork()
        except OSError:
            self._control.send({"type": "exited", "instance": instance, "status": -1})
        else:
            if pid == 0:
                return self._start_instance(instance, *descriptors)
            self._instances[pid] = instance
        for fd in descriptors:
            posix.close(fd)
        return None

    def _start_instance(
        self, instance: object, listener: int, stdout: int, stderr: int, *cgroups: int
    ) -> _socket.socket:
        for fd in cgroups:
            posix.write(fd, b"0")
            posix.close(fd)
        posix.setsid()
        for fd, standard in (stdout, 1), (stderr, 2):
            posix.dup2(fd, standard)
            posix.close(fd)
        self._control.send({"type": "started", "instance": instance})
        self._control.close()
        for renew in self._renewals:
            renew()
        return server.adopt_socket(listener)

    def _report_exits(self) -> None:
        while self._instances:
            pid, status = posix.waitpid(-1, posix.WNOHANG)
            if pid == 0:
                break
            if pid in self._instances:
                instance = self._instances.pop(pid)
                self._control.send({"type": "exited", "instance": instance, "status": status})


def _find_company() -> str | None:
    threads = len(posix.listdir("/proc/self/task")) - 1  # native ones too
    if threads:
        return f"loading left {threads} thread{'s' * (threads > 1)} running"
    try:
        posix.waitid(posix.P_ALL, 0, posix.WEXITED | posix.WNOHANG | posix.WNOWAIT)
    except ChildProcessError:
        return None
    return "loading left a child process"
