"""The `Encoder` estimator."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from tempfile import TemporaryFile
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.base import TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from bovw import progress
from bovw._core import encoder as core
from bovw._core.pooling import SignatureSpec
from bovw.coding.base import Coder
from bovw.coding.sparse import SparseCoding
from bovw.encoder.batch import Output, encode, transform_encoders, warn_of_blanks
from bovw.encoder.fitting import fit_encoders
from bovw.encoder.rows import SpooledRows
from bovw.encoder.sources import OWN_EXTRACTORS, Needs, open_source
from bovw.io.inputs import as_items, name_of
from bovw.limits import MAX_SIGNATURE_LENGTH
from bovw.pooling.layouts import WHOLE_IMAGE, Layout
from bovw.pooling.poolings import Pooling
from bovw.preprocess import Step
from bovw.runtime import parallel_map
from bovw.stage import Stage, check_stage, seeded_clone
from bovw.validation import check_choice, check_flag, check_integer, is_auto, refuse_class


@dataclass(frozen=True, eq=False)
class CodedFeatures:
    """One input, coded but not pooled.

    `codes` has a row for each descriptor, empty for a flat one. It is never negative: signed codes
    come as the coder's `signs` says.
    """

    codes: csr_matrix
    positions: np.ndarray | None
    angles: np.ndarray | None


class Encoder(TransformerMixin, Stage):
    """Images or descriptor sets to signatures: extract, preprocess, code, pool.

    An input is a path, a Pillow image or an array of pixels. `Features` and ``.npy`` or ``.npz``
    files skip the extractor. An input with no descriptors gets a zero signature and a warning.

    Parameters
    ----------
    extractor : object with ``extract(image)``, optional
        It gets pixels as `read_image` gives them, from several threads at once, and returns
        `Features`, an array, or None if it found nothing. Clones of the encoder share it, unless it
        is a scikit-learn estimator. Without one, each input is an (n, D) or (H, W, D) array.
    coder : coder, optional
        ``SparseCoding(1024)`` by default.
    pooling : pooling, optional
        By default `Avg` for `HardAssignment`, `VLAD` and `FisherVector`, and `Max` for the others.
    layout : layout, optional
        The whole image by default.
    preprocess : sequence of `PCA`, `UnitLength` and `SpatialCoordinates`
    normalize : bool
        Scale each signature to unit length (Koniusz et al., eq. 3).
    output : {"dense", "csr"}
    sample_size : int or "auto"
        The most descriptors to learn from. "auto" is 100 a word, from 100,000 to 500,000 in all.
    random_state : int, RandomState or None
        Seeds the sample, and each stage that has no seed of its own.

    Attributes
    ----------
    coder_, pooling_, layout_, preprocess_ : the fitted stages.
    descriptor_dim_, n_features_out_ : the lengths of a descriptor and of a signature.
    """

    def __init__(
        self,
        extractor: Any = None,
        coder: Coder | None = None,
        pooling: Pooling | None = None,
        layout: Layout | None = None,
        preprocess: Sequence[Step] = (),
        normalize: bool = True,
        output: str = "dense",
        sample_size: Any = "auto",
        random_state: Any = None,
    ) -> None:
        self.extractor = extractor
        self.coder = coder
        self.pooling = pooling
        self.layout = layout
        self.preprocess = preprocess
        self.normalize = normalize
        self.output = output
        self.sample_size = sample_size
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the preprocessing and the vocabulary from a sample of the inputs' descriptors."""
        fit_encoders([self], X)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        items = as_items(X)
        return self.fit(items).transform(items)

    def transform(self, X: Any) -> Any:
        """The signatures, a row for each input."""
        return transform_encoders([self], X)[0]

    def transform_poolings(
        self, X: Any, poolings: Iterable[Pooling], normalize: bool | None = None
    ) -> Iterator[Any]:
        """Code `X` once, then yield its signatures under each of `poolings` in turn.

        Those not yet asked for wait in a temporary file, at 8 bytes a non-zero.
        """
        self.require_fitted()
        items = as_items(X)
        poolings = list(poolings) if isinstance(poolings, Iterable) else [poolings]
        for pooling in poolings:
            self._check_pooling(pooling)
        normalize = self.normalize if normalize is None else normalize
        return self._spool(items, [self._make_spec(pooling, normalize) for pooling in poolings])

    def codes(self, X: Any, start: int = 0) -> list[CodedFeatures]:
        """Each input's codes, before pooling. Messages number the inputs from `start`."""
        self.require_fitted()
        items = as_items(X)

        def code_one(index: int) -> CodedFeatures:
            source = open_source(self.extractor, items[index], start + index)
            self.needs.check(source, name_of(items[index], start + index))
            codes = csr_matrix(self.kernel.codes(source), shape=(len(source), self.kernel.n_words))
            advance(1)
            return CodedFeatures(codes, *source.places())

        with progress.step("Coding", len(items)) as advance:
            coded = parallel_map(code_one, range(len(items)))
        warn_of_blanks(
            name_of(items[i], start + i) for i, one in enumerate(coded) if not one.codes.nnz
        )
        return coded

    def check_params(self) -> None:
        refuse_class("extractor", self.extractor)
        if self.extractor is not None and not callable(getattr(self.extractor, "extract", None)):
            raise ValueError(f"extractor must have an extract(image) method: {self.extractor!r}")
        if isinstance(self.extractor, Stage):
            self.extractor.check_params()
        for step in self.steps:
            check_stage("each of preprocess", step, Step, "PCA(64)")
        check_stage("coder", self.chosen_coder, Coder, "SparseCoding(1024)")
        self._check_pooling(self.chosen_pooling)
        if self.layout is not None:
            check_stage("layout", self.layout, Layout, "SpatialPyramid((1, 2, 4))")
        has_angles = getattr(self.extractor, "rotation_invariant", False)
        lacks_angles = type(self.extractor) in OWN_EXTRACTORS and not has_angles
        if lacks_angles and self.needs_for(None).angles:
            raise ValueError("an AnglePyramid needs angles: use DenseSIFT(rotation_invariant=True)")
        check_flag("normalize", self.normalize)
        check_choice("output", self.output, ("dense", "csr"))
        if not is_auto(self.sample_size):
            check_integer("sample_size", self.sample_size)
        check_integer(
            "the signature's length", self.signature_length() or 1, 1, MAX_SIGNATURE_LENGTH
        )

    @property
    def signed(self) -> bool:
        """Whether signatures can be negative."""
        return self.chosen_coder.signed_signatures

    def signature_length(self) -> int | None:
        """The length of a signature, or None if it depends on the data."""
        dim = self.extractor.dim if hasattr(type(self.extractor), "dim") else None
        for step in self.steps:
            dim = step.output_dim(dim)
        length = self.chosen_coder.region_length(dim)
        n_regions = 1 if self.layout is None else self.layout.n_regions
        return length and length * n_regions * self.chosen_pooling.n_blocks

    # What follows serves the rest of bovw.

    @property
    def steps(self) -> list[Step]:
        is_many = isinstance(self.preprocess, list | tuple | None)
        return list(self.preprocess or ()) if is_many else [self.preprocess]  # type: ignore[list-item]

    @property
    def chosen_coder(self) -> Coder:
        return SparseCoding() if self.coder is None else self.coder

    @property
    def chosen_pooling(self) -> Pooling:
        return self.chosen_coder.default_pooling() if self.pooling is None else self.pooling

    @cached_property
    def needs(self) -> Needs:
        return self.needs_for(self.descriptor_dim_)

    def needs_for(self, dim: int | None) -> Needs:
        layout = self.layout
        angles = layout is not None and layout.needs_angles
        is_spatial = layout is not None and not angles and layout.n_regions > 1
        positions = is_spatial or any(step.needs_positions for step in self.steps)
        return Needs(dim, positions, angles)

    def sample_sizes(self) -> tuple[int, int]:
        """How many descriptors to learn from, and how many at least if they are long."""
        if not is_auto(self.sample_size):
            return self.sample_size, self.sample_size
        n_words = self.chosen_coder.n_words or 0
        least = 8 * n_words
        return max(int(np.clip(100 * n_words, 100_000, 500_000)), least), least

    def adopt(self, dim: int, steps: list[Step], coder: Coder, seed: int) -> None:
        """Become fitted, with these fitted stages."""
        self._clear_caches()
        self.descriptor_dim_, self.preprocess_, self.coder_ = dim, steps, coder
        self.pooling_ = clone(self.chosen_pooling)
        self.layout_ = None if self.layout is None else seeded_clone(self.layout, seed).fit()
        self.n_features_out_ = self.kernel.length(self.spec)

    def require_fitted(self) -> None:
        if not hasattr(self, "n_features_out_"):
            check_is_fitted(self, "n_features_out_")

    @cached_property
    def kernel(self) -> core.Encoder:
        steps = [step.kernel for step in self.preprocess_]
        return core.Encoder(steps, self.coder_.kernel_for_pooling())

    @cached_property
    def spec(self) -> SignatureSpec:
        return self._make_spec(self.pooling_, self.normalize)

    @property
    def regions(self) -> np.ndarray:
        """The boxes of the fitted layout."""
        return WHOLE_IMAGE if self.layout_ is None else self.layout_.regions_

    def _make_spec(self, pooling: Pooling, normalize: bool) -> SignatureSpec:
        return SignatureSpec(self.regions, self.coder_.pooling_kernel(pooling), bool(normalize))

    def _check_pooling(self, pooling: Pooling) -> None:
        check_stage("pooling", pooling, Pooling, "Max()")
        self.chosen_coder.check_pooling(pooling)

    def _spool(self, items: Sequence[Any], specs: list[SignatureSpec]) -> Iterator[Any]:
        with TemporaryFile() as file:
            dense = self.output == "dense"
            outputs = [
                Output(self, spec, SpooledRows(len(items), self.kernel.length(spec), file, dense))
                for spec in specs
            ]
            encode(outputs, items)
            for output in outputs:
                yield output.rows.result()

    def __sklearn_clone__(self) -> Self:
        # A user's extractor may hold a network, or a handle that cannot be copied.
        shared = {} if hasattr(self.extractor, "get_params") else {"extractor": self.extractor}
        bare = copy(self).set_params(**dict.fromkeys(shared))
        return super(Encoder, bare).__sklearn_clone__().set_params(**shared)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.string = True
        return tags
