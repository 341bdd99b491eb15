"""One process with scikit-learn, faiss and PyTorch, each of which brings an OpenMP runtime."""

import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

WORK = """
import threading, time
import numpy as np
from threadpoolctl import threadpool_limits
from bovw.runtime import parallel_map

rng = np.random.default_rng(0)
# With whole numbers, every library's distances are exact.
X, words = (rng.integers(0, 16, (n, 32)).astype(np.float32) for n in (6000, 128))


def distances(nearest):
    return ((X - words[np.ravel(nearest)]) ** 2).sum(axis=1)


def compare():
    ours = bovw.HardAssignment(words).fit_transform(X).indices
    index = faiss.IndexFlatL2(32)
    index.add(words)
    for theirs in (
        index.search(X, 1)[1],
        sklearn.metrics.pairwise_distances_argmin(X, words),
        torch.cdist(torch.from_numpy(X), torch.from_numpy(words)).argmin(dim=1).numpy(),
        bovw.HardAssignment(words).fit_transform(X).indices,
    ):
        np.testing.assert_array_equal(distances(theirs), distances(ours))


def check_threads(expected):
    def task(_):
        together.wait()
        time.sleep(0.005)  # lets any further thread take a task
        return threading.get_ident()

    compare()
    assert bovw.show_config()["threads"] == expected, bovw.show_config()
    together = threading.Barrier(expected, timeout=30)
    assert len(set(parallel_map(task, range(8 * expected)))) == expected


check_threads(3)
with threadpool_limits(2):
    assert faiss.omp_get_max_threads() == torch.get_num_threads() == 2
    check_threads(2 if bovw.show_config()["openmp"] else 3)
with threadpool_limits(1):
    check_threads(1 if bovw.show_config()["openmp"] else 3)
check_threads(3)
"""


@pytest.mark.skipif(not (find_spec("faiss") and find_spec("torch")), reason="needs faiss, PyTorch")
@pytest.mark.parametrize(
    "imports",
    ["bovw._core, sklearn.metrics, faiss, torch", "torch, faiss, sklearn.metrics, bovw._core"],
)
def test_all_agree_and_the_thread_settings_hold(imports):
    done = subprocess.run(
        [sys.executable, "-c", f"import {imports}\n{WORK}"],
        # Otherwise PyTorch lowers OpenMP's limit to the physical cores, for all that share it.
        env=os.environ | {"OMP_NUM_THREADS": "3", "MKL_NUM_THREADS": "3", "MKL_DYNAMIC": "FALSE"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
