"""Encoding chunks on Dask workers, which see the images and the store under the same paths."""

import logging
import threading
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import CancelledError
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import Any

from bovw import __version__
from bovw.io.folders import STORE_MODEL
from bovw.io.store.encoding import Job, Outcome, encode_chunk
from bovw.io.store.identity import intact_model
from bovw.runtime import threads

try:
    import distributed
except ImportError as error:
    raise ImportError('a scheduler needs Dask: pip install ".[dask]" in bovw\'s folder') from error

# Enough to keep workers busy behind one slow chunk, while the queue stays short for any job.
_TASKS_PER_THREAD = 4

_logger = logging.getLogger(__name__)
_loading = threading.Lock()


def encode_on_cluster(
    scheduler: Any, job: Job, chunks: Iterable[list[str]]
) -> Generator[Outcome, None, None]:
    """The outcome of each chunk, in order. `scheduler` is an address or a Dask client."""
    with ExitStack() as stack:
        client = scheduler
        if not isinstance(scheduler, distributed.Client):
            client = stack.enter_context(distributed.Client(scheduler, set_as_default=False))
        if not client.nthreads():
            _logger.warning("the scheduler has no workers yet; waiting for one")
        pending: deque[Any] = deque()
        stack.callback(lambda: client.cancel(list(pending)))
        room = 1
        for count, paths in enumerate(chunks):
            if count % room == 0:  # workers come and go
                room = _TASKS_PER_THREAD * max(1, sum(client.nthreads().values()))
            pending.append(client.submit(_encode_on_worker, job, paths, pure=False))
            while len(pending) >= room:
                yield _outcome(pending.popleft())
        while pending:
            yield _outcome(pending.popleft())


def _outcome(future: Any) -> Outcome:
    try:
        return future.result()
    except distributed.KilledWorker as error:
        raise OSError(
            "one chunk ended several workers in turn, perhaps for lack of memory; "
            "finished chunks are kept"
        ) from error
    except CancelledError as error:
        raise OSError(
            "the scheduler was lost or cancelled the work; run again to resume"
        ) from error


def _encode_on_worker(job: Job, paths: list[str]) -> Outcome:
    if job.version != __version__:
        raise ValueError(f"a worker has bovw {__version__}, but this machine has {job.version}")
    with _loading:
        model = _stored_model(job.folder, job.model)
    # Dask runs a task on each of a worker's threads, and those are its share of the cores.
    with threads(1):
        return encode_chunk(model, job, paths)


@lru_cache(maxsize=1)
def _stored_model(folder: Path, expected: str) -> Any:
    if (model := intact_model(folder, expected)) is None:
        raise OSError(
            f"a worker cannot load this job's {folder / STORE_MODEL}; all workers need the store "
            "and the images under the same paths"
        )
    return model
