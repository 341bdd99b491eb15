"""Fitting encoders: sample descriptors, fit the preprocessing, then the coder."""

import logging
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import joblib
from sklearn.base import clone

from bovw._core.vocabulary import count_distinct
from bovw.encoder.sample import NOTHING, sample_features, with_noisy_copies
from bovw.encoder.sources import Needs, extractor_key, grouped
from bovw.io.inputs import as_items
from bovw.preprocess import PCA
from bovw.stage import draw_seed, seeded_clone

if TYPE_CHECKING:
    from bovw.encoder.estimator import Encoder

log = logging.getLogger(__name__)


def fit_encoders(encoders: Sequence["Encoder"], X: Any, has_others: bool = False) -> None:
    """Fit each encoder in place. Those that differ only after the coding share one fitted coder.

    One coding of several must not stop the rest: if its descriptors are too few for its axes or
    words, noisy copies make them up. `has_others` says that the model has codings beside these.
    """
    for encoder in encoders:
        encoder.check_params()
    items = as_items(X)
    if len(items) == 0:
        raise ValueError("fit needs at least one image or descriptor set; got none")
    groups, n_empty = grouped(encoders, _coding_key), 0
    may_pad = has_others or len(groups) > 1
    for group in groups:
        first = group[0]
        seed = draw_seed(first.random_state)
        needs = Needs(
            positions=any(encoder.needs_for(None).positions for encoder in group),
            angles=any(encoder.needs_for(None).angles for encoder in group),
        )
        sample = sample_features(first.extractor, items, needs, *first.sample_sizes(), seed)
        dim, is_empty = sample.descriptors.shape[1], len(sample) == 0
        n_empty += is_empty
        if n_empty == len(groups) and not has_others:
            raise ValueError(NOTHING)
        steps = [clone(step) for step in first.steps]
        n_axes = max((s.n_components or dim for s in steps if isinstance(s, PCA)), default=1)
        if may_pad and len(sample) < n_axes:
            sample = with_noisy_copies(sample, 2 * n_axes, seed)
        for step in steps:
            sample = step.fit_transform(sample)
        n_words = first.chosen_coder.n_words or 1
        if may_pad and count_distinct(sample.descriptors, n_words) < n_words:
            sample = with_noisy_copies(sample, 2 * n_words, seed)
            if not is_empty:
                log.info("Too few distinct descriptors for %d words: adding noisy copies", n_words)
        coder = seeded_clone(first.chosen_coder, seed).fit(sample.descriptors)
        coder.require_codes(sample.descriptors)
        for encoder in group:
            encoder.adopt(dim, steps, coder, seed + 1)
    if n_empty:
        log.info("Some channels find nothing in these images, so the others decide")


def _coding_key(encoder: "Encoder") -> Hashable:
    settings = encoder.steps, encoder.chosen_coder, encoder.sample_size, encoder.random_state
    return extractor_key(encoder.extractor), joblib.hash(settings)
