"""Sparse coding."""

from typing import Any

import numpy as np

from bovw._core import coding as core
from bovw._core.preprocess import unit_length
from bovw._core.search import WordIndex
from bovw.coding.base import SIGNS
from bovw.coding.dilated import SearchingCoder
from bovw.coding.smoothing import thin
from bovw.validation import check_choice, check_flag, check_positive_or_auto, is_auto

UNIT_ALPHA = 0.3
# A word enters a code once its cosine passes α / 2. "auto" keeps that under this share of the
# cosine of a typical descriptor's second word.
MOST_OF_COSINE = 0.75


class SparseCoding(SearchingCoder):
    """Codes a ≥ 0 that minimise ‖x − Σₖ aₖ wₖ‖² + α ‖a‖₁ (Koniusz et al., eq. 7).

    Parameters
    ----------
    vocabulary : int, vocabulary estimator or (K, D) array
    alpha : float or "auto"
        There is no ½ in the objective, so this is twice SPAMS's ``lambda1``. "auto" is 0.3 for
        descriptors and words of unit length, and gives the same codes at any other scale. It is
        less for descriptors so far from all words that 0.3 would leave their codes empty.
    signed : bool
        Allow negative codes.
    signs : {"apart", "magnitude"}
        How signed codes are pooled. "apart" doubles the signature.
    normalize_words : bool
        Scale the words to unit length.
    dilation : int, optional
        Use only this many words for each descriptor (sec. 2.7). The default is all of them.
    random_state : int, RandomState or None

    Attributes
    ----------
    alpha_, scale_ : float
        The codes are those of ``x / scale_`` at ``alpha_``. The scale is 1 unless alpha is "auto".
    """

    def __init__(
        self,
        vocabulary: Any = 1024,
        alpha: Any = "auto",
        signed: bool = False,
        signs: str = "apart",
        normalize_words: bool = True,
        dilation: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.vocabulary = vocabulary
        self.alpha = alpha
        self.signed = signed
        self.signs = signs
        self.normalize_words = normalize_words
        self.dilation = dilation
        self.random_state = random_state

    def check_params(self) -> None:
        super().check_params()
        check_positive_or_auto("alpha", self.alpha)
        check_flag("signed", self.signed)
        check_choice("signs", self.signs, SIGNS)
        check_flag("normalize_words", self.normalize_words)

    @property
    def is_signed(self) -> bool:
        return bool(self.signed)

    def _fit_parameters(self, X: np.ndarray) -> None:
        super()._fit_parameters(X)
        if self.normalize_words:
            self.words_ = unit_length().apply(self.words_, None)
        self.alpha_, self.scale_ = self.alpha, 1.0
        if is_auto(self.alpha):
            X, word_length = thin(X), _typical_length(self.words_)
            alpha = min(UNIT_ALPHA, 2 * MOST_OF_COSINE * _typical_cosine(X, self.words_))
            self.alpha_ = alpha * word_length**2
            self.scale_ = _typical_length(X) / word_length

    def require_codes(self, X: np.ndarray) -> None:
        if not (self.transform(X[:16]).nnz or self.transform(X).nnz):
            raise ValueError(
                f"alpha={self.alpha!r} leaves every training descriptor with an empty code; "
                'use "auto" or a smaller value, and words that resemble the descriptors'
            )

    def _make_kernel(self) -> core.Coder:
        return core.sparse_coding(
            self.words_, self._clusters(), self.alpha_, self.scale_, self.is_signed
        )

    def reconstruction_words(self) -> np.ndarray:
        return self.words_ * np.float32(self.scale_)


def _typical_length(rows: np.ndarray) -> float:
    lengths = np.linalg.norm(rows, axis=1)
    return float(np.median(lengths[lengths > 0])) if lengths.any() else 1.0


def _typical_cosine(X: np.ndarray, words: np.ndarray) -> float:
    """The median cosine to the second nearest word, and no less than that of random directions.

    The nearest would flatter: it was learned from the descriptor itself.
    """
    X, words = (unit_length().apply(rows[rows.any(axis=1)], None) for rows in (X, words))
    if not (len(X) and len(words)):
        return 1.0
    distances = WordIndex(words, None).nearest(X, min(2, len(words)))[0][:, -1]
    return max(1 - float(np.median(distances)) / 2, X.shape[1] ** -0.5)
