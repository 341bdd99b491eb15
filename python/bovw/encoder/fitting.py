"""Fitting encoders: sample descriptors, fit the preprocessing, then the coder."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import joblib
from sklearn.base import clone

from bovw.encoder.sample import sample_features
from bovw.encoder.sources import Needs, extractor_key, grouped
from bovw.io.inputs import as_items
from bovw.stage import draw_seed, seeded_clone

if TYPE_CHECKING:
    from bovw.encoder.estimator import Encoder


def fit_encoders(encoders: Sequence["Encoder"], X: Any) -> None:
    """Fit each encoder in place. Those that differ only after the coding share one fitted coder."""
    for encoder in encoders:
        encoder.check_params()
    items = as_items(X)
    if len(items) == 0:
        raise ValueError("fit needs at least one image or descriptor set; got none")
    for group in grouped(encoders, _coding_key):
        first = group[0]
        seed = draw_seed(first.random_state)
        needs = Needs(
            positions=any(encoder.needs_for(None).positions for encoder in group),
            angles=any(encoder.needs_for(None).angles for encoder in group),
        )
        sample = sample_features(first.extractor, items, needs, *first.sample_sizes(), seed)
        dim = sample.descriptors.shape[1]
        steps = [clone(step) for step in first.steps]
        for step in steps:
            sample = step.fit_transform(sample)
        coder = seeded_clone(first.chosen_coder, seed).fit(sample.descriptors)
        coder.require_codes(sample.descriptors)
        for encoder in group:
            encoder.adopt(dim, steps, coder, seed + 1)


def _coding_key(encoder: "Encoder") -> Hashable:
    settings = encoder.steps, encoder.chosen_coder, encoder.sample_size, encoder.random_state
    return extractor_key(encoder.extractor), joblib.hash(settings)
