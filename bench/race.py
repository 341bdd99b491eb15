"""A race: one piece of work done by bovw and by its peers, with the ratio that we aim for."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pkgutil import iter_modules

from threadpoolctl import threadpool_limits

import bovw
from bench import races
from bench.corpus import Corpus

Work = Callable[[], object]


@dataclass(frozen=True)
class Race:
    """`ours` and each of `peers` do the same `units` of work. Set-up checks that they agree."""

    ours: Work
    peers: dict[str, Work]
    units: int
    unit: str
    target: float  # the fastest peer's time over ours
    goal: float | None = None
    threads: int = 1
    note: str = ""
    peer_units: float | None = None  # if the peers are too slow to do as many

    def ratio(self, ours: float, peer: float) -> float:
        return peer / (self.peer_units or self.units) / (ours / self.units)


Setup = Callable[[Corpus], Race]
_setups: dict[str, Setup] = {}


def race(name: str, /, **arguments: object) -> Callable[[Callable[..., Race]], Callable[..., Race]]:
    """Register ``setup(corpus, **arguments)``. "breadth ..." and "deep ..." run on request."""

    def register(setup: Callable[..., Race]) -> Callable[..., Race]:
        _setups[name] = partial(setup, **arguments)
        return setup

    return register


def all_races() -> dict[str, Setup]:
    for module in iter_modules(races.__path__):
        import_module(f"{races.__name__}.{module.name}")
    return dict(sorted(_setups.items()))


@contextmanager
def equal_threads(n: int) -> Iterator[None]:
    with threadpool_limits(n), bovw.threads(n):
        yield


def best_times(
    works: dict[str, Work], seconds: float = 3.0, clock: Callable[[], float] = time.perf_counter
) -> dict[str, float]:
    """The least time of each work, run in turns until each has had 7 runs or `seconds`."""
    times: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(7):
        for name, work in works.items():
            if sum(times[name]) < seconds:
                start = clock()
                work()
                times[name].append(clock() - start)
    return {name: min(runs) for name, runs in times.items()}
