"""What every vocabulary is."""

import numpy as np

from bovw._core import vocabulary as core
from bovw.limits import MAX_WORDS
from bovw.stage import DescriptorStage
from bovw.validation import check_integer


class Vocabulary(DescriptorStage):
    """Fitted on descriptors, it has `n_words` words as the rows of ``words_``."""

    n_words: int
    words_: np.ndarray

    def check_params(self) -> None:
        check_integer("n_words", self.n_words, 1, MAX_WORDS)

    def _require_distinct(self, X: np.ndarray) -> None:
        distinct = core.count_distinct(X, self.n_words)
        if distinct < self.n_words:
            raise ValueError(
                f"{self.n_words} words were asked for, but there are only {distinct} distinct "
                f"descriptors (n_samples = {len(X)}); use fewer words or more data"
            )
