"""How much is measured."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Plan:
    rounds: int  # each measures Kaon and what it is compared with, in turn
    load_seconds: int
    samples: int  # of a first response, in each round
    pause_seconds: float  # before each sample: a machine that has been idle is slower
    idle_seconds: float
    burst_calls: int
    cold_functions: int
    crowd_functions: int
    crowd_frozen: int
    backlog: int  # events to drain, in each round


FULL = Plan(
    rounds=5,
    load_seconds=4,
    samples=20,
    pause_seconds=0.25,
    idle_seconds=10,
    burst_calls=100,
    cold_functions=200,
    crowd_functions=10_000,
    crowd_frozen=1000,
    backlog=160_000,
)

SMOKE = Plan(
    rounds=1,
    load_seconds=1,
    samples=1,
    pause_seconds=0.05,
    idle_seconds=0.5,
    burst_calls=3,
    cold_functions=3,
    crowd_functions=6,
    crowd_frozen=4,
    backlog=80,
)
