"""How much is measured."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Plan:
    rounds: int  # each measures Kaon and what it is compared with, in turn
    load_seconds: int
    turn_seconds: int  # shorter, for the measures in which many servers take turns
    open_rate: int  # calls a second of an open loop; the slowest peer must keep up
    samples: int  # of a first response, in each round
    pause_seconds: float  # before each sample: a machine that has been idle is slower
    idle_seconds: float
    burst_calls: int
    cold_functions: int
    crowd_functions: int
    crowd_frozen: int
    backlog: int  # events to drain, in each round
    connections: int  # idle or slow
    scale: int  # scale.py has a multiple of this of each thing, and then ten times as many
    runtimes: tuple[str, ...] = ("python", "node", "c")
    peers: bool = True  # or only the nginx hop


FULL = Plan(
    rounds=5,
    load_seconds=4,
    turn_seconds=3,
    open_rate=2000,
    samples=20,
    pause_seconds=0.25,
    idle_seconds=10,
    burst_calls=100,
    cold_functions=200,
    crowd_functions=10_000,
    crowd_frozen=1000,
    backlog=160_000,
    connections=5000,
    scale=100,
)

SMOKE = Plan(
    rounds=1,
    load_seconds=1,
    turn_seconds=1,
    open_rate=200,
    samples=1,
    pause_seconds=0.05,
    idle_seconds=0.5,
    burst_calls=3,
    cold_functions=3,
    crowd_functions=6,
    crowd_frozen=4,
    backlog=80,
    connections=20,
    scale=1,
)
