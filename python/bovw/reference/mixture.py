"""Gaussian mixtures, Fisher vectors and VLAD. A mixture is (means, variances, weights)."""

import numpy as np

from .search import nearest

Mixture = tuple[np.ndarray, np.ndarray, np.ndarray]

# VLFeat's cut, on posteriors and on weights.
LEAST = 1e-6


def _standardised(X: np.ndarray, mixture: Mixture) -> np.ndarray:
    """z[i, k] = (x_i − mean_k) / deviation_k."""
    means, variances, _ = mixture
    return (np.asarray(X, dtype=float)[:, None] - means) / np.sqrt(variances, dtype=float)


def _log_densities(X: np.ndarray, mixture: Mixture) -> np.ndarray:
    _, variances, weights = (np.asarray(part, dtype=float) for part in mixture)
    exponents = _standardised(X, mixture) ** 2 + np.log(2 * np.pi * variances)
    with np.errstate(divide="ignore"):
        return np.log(weights) - exponents.sum(axis=2) / 2


def _unit(values: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(values, axis=-1, keepdims=True)
    return values / np.where(lengths > 0, lengths, 1)


def log_likelihood(X: np.ndarray, mixture: Mixture) -> float:
    """The mean over the descriptors."""
    return float(np.logaddexp.reduce(_log_densities(X, mixture), axis=1).mean())


def posteriors(X: np.ndarray, mixture: Mixture, least: float = LEAST) -> np.ndarray:
    densities = _log_densities(X, mixture)
    q = np.exp(densities - np.logaddexp.reduce(densities, axis=1, keepdims=True))
    return np.where(q < least, 0, q)


def mixture_around(X: np.ndarray, words: np.ndarray, floor: float) -> Mixture:
    """The start of EM: each word with the spread and the share of the descriptors nearest to it."""
    X, owners = np.asarray(X, dtype=float), nearest(X, words, 1)[:, 0]
    variances = [((X[owners == k] - word) ** 2).mean(axis=0) for k, word in enumerate(words)]
    return words, np.maximum(variances, floor * X.var(axis=0)), np.bincount(owners) / len(X)


def em_round(X: np.ndarray, mixture: Mixture, floor: float) -> Mixture:
    X, q = np.asarray(X, dtype=float), posteriors(X, mixture, min(0.01 / len(mixture[0]), 1e-4))
    mass = q.sum(axis=0)
    means = q.T @ X / mass[:, None]
    variances = np.einsum("nk,nkd->kd", q, (X[:, None] - means) ** 2) / mass[:, None]
    return means, np.maximum(variances, floor * X.var(axis=0)), mass / mass.sum()


def fisher_vector(X: np.ndarray, mixture: Mixture, improved: bool = True) -> np.ndarray:
    """Perronnin, Sánchez and Mensink: all the means' parts, then the deviations'."""
    q, z = posteriors(X, mixture), _standardised(X, mixture)
    weights = np.where(mixture[2] < LEAST, np.inf, mixture[2]).astype(float)[:, None]
    u = np.einsum("nk,nkd->kd", q, z) / np.sqrt(weights)
    v = np.einsum("nk,nkd->kd", q, z**2 - 1) / np.sqrt(2 * weights)
    vector = np.concatenate([u, v]).ravel() / max(len(X), 1)
    return _unit(np.sign(vector) * np.sqrt(abs(vector))) if improved else vector


def vlad(X: np.ndarray, words: np.ndarray, intra_normalize: bool = True) -> np.ndarray:
    X, owners = np.asarray(X, dtype=float), nearest(X, words, 1)[:, 0]
    sums = np.array([(X[owners == k] - word).sum(axis=0) for k, word in enumerate(words)])
    return _unit(_unit(sums).ravel()) if intra_normalize else sums.ravel()
