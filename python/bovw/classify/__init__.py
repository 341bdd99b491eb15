"""Classifiers: signatures, or their kernel matrix, in; scores and probabilities out."""
