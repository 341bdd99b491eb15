"""How long work reports itself. The library prints nothing; listeners draw bars or keep times."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar

Advance = Callable[[int], object]
Listener = Callable[[str, int | None], AbstractContextManager[Advance]]

_listeners: ContextVar[tuple[Listener, ...]] = ContextVar("listeners", default=())


@contextmanager
def listen(listener: Listener) -> Iterator[None]:
    """Inside the block, enter ``listener(name, total)`` for each step of work."""
    token = _listeners.set((*_listeners.get(), listener))
    try:
        yield
    finally:
        _listeners.reset(token)


@contextmanager
def step(name: str, total: int | None = None) -> Iterator[Advance]:
    """Announce `total` units of work. Call the result, from any thread, as units are finished."""
    with ExitStack() as stack:
        advances = [stack.enter_context(listener(name, total)) for listener in _listeners.get()]
        yield lambda units: [advance(units) for advance in advances]
