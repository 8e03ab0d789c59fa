"""What forked instances would share: open files, shared memory and random generators."""

from __future__ import annotations

import _stat
import gc
import posix
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Renewal = Callable[[], object]

STATELESS_DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom")


class Unforkable(Exception):
    """Its message is the reason, for `kaon status`."""


def plan_renewals(descriptors: list[int]) -> list[Renewal]:
    """What a child must do to have these things to itself. Raises Unforkable if it cannot."""
    renewals = [renewal for fd in descriptors if (renewal := _plan_for_descriptor(fd))]
    if "mmap" in sys.modules or "_multiprocessing" in sys.modules:
        with open("/proc/self/maps", "rb") as maps:
            if b" rw-s " in maps.read():
                raise Unforkable("loading left shared memory mapped")
    return renewals + _plan_for_generators()


def _plan_for_descriptor(fd: int) -> Renewal | None:
    link = f"/proc/self/fd/{fd}"
    try:
        target = posix.readlink(link)
    except FileNotFoundError:
        return None
    if target in STATELESS_DEVICES:
        return None
    if target.startswith("socket:"):
        raise Unforkable("loading left a connection open")
    if not target.startswith("/"):
        raise Unforkable(f"loading left a pipe or an event loop open ({target})")
    if posix.lstat(link).st_mode & _stat.S_IWUSR:  # the link's mode is how the file was opened
        raise Unforkable(f"loading left {target} open for writing")
    if _stat.S_IFMT(posix.fstat(fd).st_mode) not in (_stat.S_IFREG, _stat.S_IFDIR):
        raise Unforkable(f"loading left {target} open, which is not a plain file")
    try:
        posix.close(posix.open(link, posix.O_RDONLY))
    except OSError:
        raise Unforkable(f"loading left {target} open, and it cannot be opened again") from None

    def reopen() -> None:
        """A copied descriptor shares its offset with every other instance."""
        own = posix.open(link, posix.O_RDONLY)
        posix.lseek(own, posix.lseek(fd, 0, 1), 0)
        posix.dup2(own, fd, posix.get_inheritable(fd))
        posix.close(own)

    return reopen


def _plan_for_generators() -> list[Renewal]:
    """The collector knows every generator, wherever the code keeps it."""
    random = sys.modules.get("random")
    numpy = sys.modules.get("numpy.random")
    kinds = [random.Random] if random else []
    kinds += [numpy.BitGenerator, numpy.RandomState] if numpy else []
    if not kinds:
        return []
    for kind in kinds:  # isinstance() would wake lazy proxies
        kinds += kind.__subclasses__()
    wanted = set(map(id, kinds))

    gc.unfreeze()
    renewals: list[Renewal] = []
    for generator in [found for found in gc.get_objects() if id(type(found)) in wanted]:
        if random and isinstance(generator, random.Random):
            if generator is not random._inst:  # which reseeds itself after a fork
                renewals.append(generator.seed)
        elif numpy and isinstance(generator, numpy.RandomState):
            # Its bit generator is found too. All it adds is a spare normal value.
            generator.set_state({**generator.get_state(legacy=False), "has_gauss": 0})
        else:
            renewals.append(_plan_for_bit_generator(generator))
    return renewals


def _plan_for_bit_generator(generator: Any) -> Renewal:
    kind = type(generator)
    if not kind.__module__.startswith("numpy."):
        raise Unforkable(f"loading left a random generator that cannot be reseeded: {kind}")
    reseed: Renewal = generator.__init__  # in place, so the Generators that use it follow
    return reseed
