"""Locality-constrained linear coding."""

from typing import Any

import numpy as np

from bovw._core import coding as core
from bovw.coding.base import SIGNS
from bovw.coding.dilated import SearchingCoder
from bovw.coding.smoothing import thin, typical_distance
from bovw.validation import check_choice, check_positive_or_auto, is_auto

VARIANTS = ("simplex", "clipped", "signed", "full")


class LLC(SearchingCoder):
    """Codes a that minimise ‖x − Σₖ aₖ wₖ‖² with Σₖ aₖ = 1, over the nearest words.

    Parameters
    ----------
    vocabulary : int, vocabulary estimator or (K, D) array
    n_neighbors : int
    variant : {"simplex", "clipped", "signed", "full"}
        "simplex" also requires a ≥ 0 (Koniusz et al., eq. 9), and is solved exactly. "signed" does
        not; "clipped" then sets the negative entries to zero. "full" is eq. 8: signed, dense and
        slow, over all words, with the penalty α Σₖ (aₖ exp(dₖ / σ))² in place of `n_neighbors`.
    signs : {"apart", "magnitude"}
        How signed codes are pooled. "apart" doubles the signature.
    alpha, sigma : float or "auto"
        Of the full form. With d the typical distance to the nearest word, "auto" is σ = d / 4 and
        the α that gives a word at distance d a penalty of d² / 10.
    dilation : int, optional
        Search only this many words for each descriptor (sec. 2.7). The default is exact.
    random_state : int, RandomState or None
    """

    def __init__(
        self,
        vocabulary: Any = 1024,
        n_neighbors: int = 5,
        variant: str = "simplex",
        signs: str = "apart",
        alpha: Any = "auto",
        sigma: Any = "auto",
        dilation: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.vocabulary = vocabulary
        self.n_neighbors = n_neighbors
        self.variant = variant
        self.signs = signs
        self.alpha = alpha
        self.sigma = sigma
        self.dilation = dilation
        self.random_state = random_state

    def check_params(self) -> None:
        super().check_params()
        check_choice("variant", self.variant, VARIANTS)
        check_choice("signs", self.signs, SIGNS)
        check_positive_or_auto("alpha", self.alpha)
        check_positive_or_auto("sigma", self.sigma)
        if self.variant == "full":
            if self.dilation is not None:
                raise ValueError('dilation does not apply to variant="full", which uses all words')
            return
        self._check_neighbors(self.n_neighbors)
        if not (is_auto(self.alpha) and is_auto(self.sigma)):
            raise ValueError('alpha and sigma apply only to variant="full"')

    @property
    def is_dense(self) -> bool:
        return self.variant == "full"

    @property
    def is_signed(self) -> bool:
        return self.variant in ("signed", "full")

    def _fit_parameters(self, X: np.ndarray) -> None:
        super()._fit_parameters(X)
        if self.variant == "full":
            distance = typical_distance(self._index, self.words_, thin(X))
            self.sigma_ = distance / 4 if is_auto(self.sigma) else self.sigma
            alpha = distance**2 / 10 * np.exp(-min(2 * distance / self.sigma_, 300))
            self.alpha_ = float(alpha) if is_auto(self.alpha) else self.alpha

    def _make_kernel(self) -> core.Coder:
        if self.variant == "full":
            return core.full_llc(self.words_, self.alpha_, self.sigma_)
        return core.llc(self._index, self.n_neighbors, getattr(core.LlcVariant, self.variant))
