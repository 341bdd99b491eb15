import signal

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A background job starts with Ctrl-C ignored, and so would the processes that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def seeded_global_generator():
    """Stages without a random_state draw from NumPy's global generator."""
    np.random.seed(0)  # noqa: NPY002


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="session")
def smooth_data():
    """Unit rows like dense SIFT: a decaying spectrum, and each row near the one before."""

    def make(n, dim, seed=0):
        basis = np.linalg.qr(np.random.default_rng(dim).normal(size=(dim, dim)))[0]
        noise = np.random.default_rng(seed).normal(size=(n + 3, dim))
        walk = (noise[3:] + noise[2:-1] + noise[1:-2] + noise[:-3]) / (1 + np.arange(dim))
        rows = walk @ basis + 2 / np.sqrt(dim)
        return (rows / np.linalg.norm(rows, axis=1, keepdims=True)).astype(np.float32)

    return make
