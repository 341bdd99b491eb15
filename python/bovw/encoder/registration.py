"""Registration between MaxExp, Gamma and AxMin (Koniusz et al., eq. 20)."""

from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.sparse import csr_matrix

from bovw.encoder.estimator import Encoder
from bovw.pooling.poolings import Avg, AxMin, Gamma, MaxExp, Pooling

# Each one's parameter, and the range in which it is sought.
PARAMETERS = {MaxExp: ("n_bar", 1, 1e7), AxMin: ("beta", 1, 1e7), Gamma: ("gamma", 0.01, 1)}
GRID_POINTS = 15


class Registration(NamedTuple):
    pooling: Pooling
    distance: float  # the root mean square distance between the two poolings' unit signatures


def register_pooling(
    encoder: Encoder, X: Any, target: Pooling, kind: type[Pooling]
) -> Registration:
    """The pooling of `kind` whose signatures of `X` are nearest to those of `target`.

    It carries a tuned value over without labels: ``register_pooling(encoder, paths, MaxExp(2000),
    Gamma)`` finds γ. The encoder must be fitted; its own pooling plays no part.
    """
    if type(target) not in PARAMETERS or kind not in PARAMETERS:
        raise ValueError("registration is from a MaxExp, Gamma or AxMin to one of those classes")
    target.check_params()
    target_name = PARAMETERS[type(target)][0]
    if getattr(target, target_name) is None:
        raise ValueError(f"the target needs a value for {target_name}")
    # All three are functions of the average, and keep its zeros.
    (averages,) = encoder.transform_poolings(X, [Avg(target.top_n)], normalize=False)
    averages = csr_matrix(averages)
    if not averages.nnz:
        raise ValueError("registration needs an input that has descriptors")
    owners = np.repeat(np.arange(averages.shape[0]), np.diff(averages.indptr))
    as_one_code = csr_matrix(averages.data[None])

    def signatures(pooling: Pooling) -> np.ndarray:
        values = pooling.kernel().pool(as_one_code).astype(np.float64)
        return values / np.sqrt(np.bincount(owners, values**2))[owners]

    wanted = signatures(type(target)(**{target_name: getattr(target, target_name)}))
    name, low, high = PARAMETERS[kind]

    def cost(log_value: float) -> float:
        return float(np.sum((signatures(kind(**{name: np.exp(log_value)})) - wanted) ** 2))

    grid = np.linspace(np.log(low), np.log(high), GRID_POINTS)
    best = int(np.argmin([cost(point) for point in grid]))
    bracket = grid[max(best - 1, 0)], grid[min(best + 1, GRID_POINTS - 1)]
    found = minimize_scalar(cost, bounds=bracket, method="bounded", options={"xatol": 1e-3})
    pooling = kind(**{name: float(np.exp(found.x)), "top_n": target.top_n})
    return Registration(pooling, float(np.sqrt(found.fun / averages.shape[0])))
