"""Threads, and what the core was built with."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from threading import RLock
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController, threadpool_limits

from bovw import __version__, _core
from bovw._core import runtime as core
from bovw.validation import check_integer

Item = TypeVar("Item")
Result = TypeVar("Result")

MAX_THREADS = 4096

_blas_lock = RLock()
_libraries = cache(ThreadpoolController)


@contextmanager
def threads(n: int | None) -> Iterator[None]:
    """Use `n` threads inside the block, in the core and in BLAS. None changes nothing.

    The core's setting belongs to the calling thread. It wins over ``OMP_NUM_THREADS``,
    threadpoolctl and a container's quota.
    """
    if n is None:
        yield
        return
    check_integer("threads", n, 1, MAX_THREADS)
    previous = core.set_thread_count(n)
    try:
        with threadpool_limits(n, user_api="blas"):
            yield
    finally:
        core.set_thread_count(previous)


def thread_count() -> int:
    """The number of threads that the core would use here."""
    return core.thread_count()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """For results that must be repeatable: BLAS rounds differently at each thread count."""
    # The limit is the whole process's: without the lock, two fits could restore each other's.
    with _blas_lock, _libraries().limit(limits=1, user_api="blas"):
        yield


def tiles(n: int, size: int = 256) -> list[slice]:
    """`n` rows in runs of `size`."""
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]


def parallel_map(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """``[function(item) for item in items]`` on the core's threads.

    It pays when `function` mostly runs without the GIL (decoding, the core, libsvm). Core calls
    inside it stay on their thread; with fewer items than threads, they get the threads instead.
    An error is that of the first item to have one, at any thread count.
    """
    if len(items) < thread_count():
        return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    errors: dict[int, Exception] = {}
    context = copy_context()

    def run(index: int) -> None:
        if errors and index > min(list(errors)):
            return
        try:
            results[index] = context.copy().run(function, items[index])
        except Exception as error:
            errors[index] = error

    core.parallel_for(len(items), run)
    if errors:
        raise errors[min(errors)]
    return results


def show_config() -> dict[str, Any]:
    """The version, the instruction set and the threads in use."""
    return {
        "version": __version__,
        "simd": _core.LEVEL,
        "simd_available": list(_core.LEVELS),
        "openmp": core.has_openmp(),
        "threads": thread_count(),
    }
