"""Choosing a model's parameters by validation inside its training data."""

from bovw.tuning.search import Trial, Tuning, tune

__all__ = ["Trial", "Tuning", "tune"]
