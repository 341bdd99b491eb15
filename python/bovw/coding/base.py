"""What every coder is."""

from functools import cached_property
from numbers import Number
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.frozen import FrozenEstimator

from bovw._core import coding as core
from bovw._core import pooling as core_pooling
from bovw.extract.features import Features
from bovw.limits import MAX_WORDS
from bovw.memory import require_memory
from bovw.pooling.poolings import Max, Pooling
from bovw.stage import Stage, TransformerStage, draw_seed, seeded_clone
from bovw.validation import as_descriptors, check_integer, refuse_class
from bovw.vocabulary.kmeans import KMeans

SIGNS = ("apart", "magnitude")


class Coder(TransformerStage):
    """A map from descriptors to codes over the words of a vocabulary.

    A subclass stores its parameters and writes `_make_kernel`. Its first parameter, `vocabulary`,
    is a number of words to learn, a vocabulary estimator, or a (K, D) array that is used as given,
    as are the centres of a fitted clustering of scikit-learn's.

    Attributes
    ----------
    words_ : (K, D) array
        The words that the codes refer to.
    vocabulary_ : estimator or array
        Where they came from.
    """

    vocabulary: Any
    random_state: Any
    signs = "apart"
    #: Whether pooled values can be negative.
    signed_signatures = False

    def __setattr__(self, name: str, value: Any) -> None:
        # A fitted model from another library is kept as its arrays: cloning would make it forget
        # them, and a model file could not hold it.
        if name == "vocabulary":
            model = value.estimator if isinstance(value, FrozenEstimator) else value
            if hasattr(model, "fit") and not isinstance(model, Stage):
                arrays = self._arrays_of(model)
                value = value if arrays is None else arrays
        super().__setattr__(name, value)

    def check_params(self) -> None:
        refuse_class("vocabulary", self.vocabulary)
        if isinstance(self.vocabulary, Stage):
            self.vocabulary.check_params()
        if hasattr(self.vocabulary, "fit"):
            return
        if isinstance(self.vocabulary, Number | str | None):
            check_integer("vocabulary", self.vocabulary, 1, MAX_WORDS)
        else:
            words = as_descriptors(self.vocabulary, "words", min_rows=1)
            check_integer("the number of words", len(words), 1, MAX_WORDS)

    def _learn(self, X: np.ndarray) -> None:
        self.vocabulary_ = self._fit_vocabulary(X)
        self.words_ = words_of(self.vocabulary_)
        if self.words_.shape[1] != X.shape[1]:
            raise ValueError(
                f"the descriptors have {X.shape[1]} dimensions, "
                f"but the words have {self.words_.shape[1]}"
            )
        self._fit_parameters(X)
        _ = self._kernel

    def transform(self, X: Any) -> Any:
        """The (n, K) codes of `X`: a CSR matrix, or an array if the coder is dense."""
        X = self._checked(_descriptors_of(X))
        shape = len(X), len(self.words_)
        if not self.is_dense:
            return csr_matrix(self._kernel.code(X), shape=shape)
        require_memory(4 * shape[0] * shape[1], "dense codes", "an Encoder pools them as it goes")
        return self._kernel.code_densely(X)

    def quantisation_error(self, X: Any) -> float:
        """The mean of ‖x − Σₖ codeₖ wordₖ‖² over `X` (Koniusz et al., eq. 11)."""
        X = self._checked(as_descriptors(_descriptors_of(X), min_rows=1))
        return self._kernel.quantisation_error(self.reconstruction_words(), X)

    @property
    def n_words(self) -> int | None:
        """K, if it is known yet."""
        if isinstance(self.vocabulary, int | np.integer):
            return int(self.vocabulary)
        if hasattr(self.vocabulary, "fit"):
            return getattr(self.vocabulary, "n_words", None)
        return len(self.vocabulary)

    @property
    def is_dense(self) -> bool:
        """Whether every word is in every code."""
        return False

    @property
    def is_signed(self) -> bool:
        """Whether codes can be negative. `signs` then says how they are pooled."""
        return False

    def default_pooling(self) -> Pooling:
        return Max()

    def check_pooling(self, pooling: Pooling) -> None:
        """Raise a ValueError if this coder cannot be pooled that way."""

    def require_codes(self, X: np.ndarray) -> None:
        """Raise a ValueError if, as fitted, it gives no row of `X` a code."""

    def region_length(self, dim: int | None) -> int | None:
        """The length of one region's vector for descriptors of `dim`, if it is known yet."""
        return self.n_words and self.n_words * (
            2 if self.is_signed and self.signs == "apart" else 1
        )

    def kernel_for_pooling(self) -> core.Coder:
        """The core's coder, with its signs removed."""
        return self._kernel.without_signs(self.signs == "apart") if self.is_signed else self._kernel

    def pooling_kernel(self, pooling: Pooling) -> core_pooling.Pooling:
        return pooling.kernel()

    @cached_property
    def _kernel(self) -> core.Coder:
        return self._make_kernel()

    def _make_kernel(self) -> core.Coder:
        raise NotImplementedError

    def _arrays_of(self, model: Any) -> Any:
        """What a model from another library has learned, or None if it is not fitted."""
        return getattr(model, "cluster_centers_", getattr(model, "means_", None))

    def new_vocabulary(self, n_words: int) -> Any:
        return KMeans(n_words)

    def _fit_vocabulary(self, X: np.ndarray) -> Any:
        vocabulary = self.vocabulary
        if isinstance(vocabulary, int | np.integer):
            vocabulary = self.new_vocabulary(int(vocabulary))
        if hasattr(vocabulary, "fit"):
            return seeded_clone(vocabulary, draw_seed(self.random_state)).fit(X, None)
        return as_descriptors(vocabulary, "words").copy()

    def _fit_parameters(self, X: np.ndarray) -> None:
        """Set what else is learned, once ``words_`` is there."""

    def reconstruction_words(self) -> np.ndarray:
        return self.words_


def _descriptors_of(X: Any) -> Any:
    return X.descriptors if isinstance(X, Features) else X


def words_of(vocabulary: Any) -> np.ndarray:
    """The words of a fitted vocabulary: ours, a clustering of scikit-learn's, or an array."""
    words = getattr(vocabulary, "words_", getattr(vocabulary, "cluster_centers_", vocabulary))
    if hasattr(words, "fit"):
        raise ValueError(f"vocabulary must have words_ once fitted; {vocabulary!r} has none")
    return as_descriptors(words, "words", min_rows=1)
