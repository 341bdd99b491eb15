"""The poolings of Koniusz et al., sec. 3. Each maps one word's m codes c in a region to a number.

`top_n` is the paper's @n: only a word's n largest codes are pooled, zeros included, and m is then
the smaller of n and the region's count. An empty region is zero under every pooling.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.utils import check_array

from bovw._core import pooling as core
from bovw.stage import Stage
from bovw.validation import check_integer, check_real

MAX_ORDERS = 256


class Pooling(Stage):
    """A subclass stores its parameters and writes `kernel`."""

    top_n: int | None = None
    n_blocks = 1

    def check_params(self) -> None:
        if self.top_n is not None:
            check_integer("top_n", self.top_n)

    def kernel(self) -> core.Pooling:
        raise NotImplementedError

    def pool(self, codes: Any) -> np.ndarray:
        """One region's vector, from its non-negative (n, K) codes, dense or sparse."""
        self.check_params()
        codes = check_array(
            codes, accept_sparse="csr", dtype=np.float32, ensure_min_samples=0, input_name="codes"
        )
        codes = csr_matrix(codes, copy=True)
        codes.sum_duplicates()
        if (codes.data < 0).any():
            raise ValueError(
                "codes must not be negative: pool abs(codes), or the positive and negative parts "
                "apart, as an Encoder does"
            )
        return self.kernel().pool(codes)


class Avg(Pooling):
    """mean(c) (eq. 13)."""

    def __init__(self, top_n: int | None = None) -> None:
        self.top_n = top_n

    def kernel(self) -> core.Pooling:
        return core.average(self.top_n or 0)


class Max(Pooling):
    """max(c) (eq. 14)."""

    def kernel(self) -> core.Pooling:
        return core.mixed_order([1])


class LpNorm(Pooling):
    """mean(cᵖ)^(1/p), which goes from `Avg` at p = 1 toward `Max` (eq. 15)."""

    def __init__(self, p: float = 2.0, top_n: int | None = None) -> None:
        self.p = p
        self.top_n = top_n

    def check_params(self) -> None:
        super().check_params()
        check_real("p", self.p, 1)

    def kernel(self) -> core.Pooling:
        return core.lp_norm(self.p, self.top_n or 0)


class MixOrd(Pooling):
    """The s-th largest c, for each s in `orders` (sec. 3.1).

    Each order is a signature of its own, normalised alone, and they are joined end to end. A linear
    kernel on the whole is thus the mean of theirs. For weights or other kernels, give each order a
    `Channel`.
    """

    def __init__(self, orders: Sequence[int] = (1, 3, 5)) -> None:
        self.orders = orders

    def check_params(self) -> None:
        if np.ndim(self.orders) != 1 or not 1 <= len(self.orders) <= MAX_ORDERS:
            raise ValueError(f"orders must list 1 to {MAX_ORDERS} numbers; got {self.orders!r}")
        for order in self.orders:
            check_integer("each of orders", order)

    @property
    def n_blocks(self) -> int:  # type: ignore[override]
        return len(self.orders)

    def kernel(self) -> core.Pooling:
        return core.mixed_order(list(self.orders))


class MaxExp(Pooling):
    """1 − (1 − mean(c))^N̄, with the mean clipped to 1 (eq. 17). `n_bar` is m unless given."""

    def __init__(self, n_bar: float | None = None, top_n: int | None = None) -> None:
        self.n_bar = n_bar
        self.top_n = top_n

    def check_params(self) -> None:
        super().check_params()
        if self.n_bar is not None:
            check_real("n_bar", self.n_bar, 1)

    def kernel(self) -> core.Pooling:
        return core.max_exp(self.n_bar or 0, self.top_n or 0)


class ExaPro(Pooling):
    """1 − Π(1 − c), with each code clipped to 1 (eq. 18)."""

    def __init__(self, top_n: int | None = None) -> None:
        self.top_n = top_n

    def kernel(self) -> core.Pooling:
        return core.exa_pro(self.top_n or 0)


class Gamma(Pooling):
    """mean(c)^γ, for γ in (0, 1] (eq. 19)."""

    def __init__(self, gamma: float = 0.5, top_n: int | None = None) -> None:
        self.gamma = gamma
        self.top_n = top_n

    def check_params(self) -> None:
        super().check_params()
        check_real("gamma", self.gamma, 0, 1, above=True)

    def kernel(self) -> core.Pooling:
        return core.gamma_correction(self.gamma, self.top_n or 0)


class AxMin(Pooling):
    """min(1, β mean(c)) (eq. 21). `beta` is m unless given: a sum that saturates at 1."""

    def __init__(self, beta: float | None = None, top_n: int | None = None) -> None:
        self.beta = beta
        self.top_n = top_n

    def check_params(self) -> None:
        super().check_params()
        if self.beta is not None:
            check_real("beta", self.beta, 1)

    def kernel(self) -> core.Pooling:
        return core.ax_min(self.beta or 0, self.top_n or 0)
