"""Kernel discriminant analysis by spectral regression, and leave-one-out by refitting."""

import numpy as np


def class_responses(labels: np.ndarray) -> np.ndarray:
    """An orthonormal basis of the vectors that are constant within classes and sum to zero."""
    indicators = labels[:, None] == np.unique(labels)
    spanning = np.column_stack([np.ones(len(labels)), indicators[:, :-1]])
    return np.linalg.qr(spanning)[0][:, 1:]


def regress(
    kernel: np.ndarray, responses: np.ndarray, delta: float, new_rows: np.ndarray
) -> np.ndarray:
    """k(x)ᵀ (K + δI)⁻¹ (Y − its mean), for each row k(x) of `new_rows`."""
    centred = responses - responses.mean(axis=0)
    return new_rows @ np.linalg.solve(kernel + delta * np.eye(len(kernel)), centred)


def leave_out(
    kernel: np.ndarray, responses: np.ndarray, delta: float, groups: np.ndarray
) -> np.ndarray:
    """What `regress` gives for each row, when fitted without that row's group."""
    result = np.empty(responses.shape)
    for group in np.unique(groups):
        out, rest = groups == group, groups != group
        result[out] = regress(kernel[rest][:, rest], responses[rest], delta, kernel[out][:, rest])
    return result


def kda_nearness(
    kernel: np.ndarray,
    labels: np.ndarray,
    delta: float,
    new_rows: np.ndarray,
    half_trust: float = 15,
) -> dict[str, np.ndarray]:
    """How near new samples are to each class's mean in the embedding, by distance and by angle.

    A mean blends the class's left-out embeddings with its fitted ones, which are scaled to the size
    of the left-out ones. Every class needs two samples.
    """
    responses = class_responses(labels)
    members = labels[:, None] == np.unique(labels)
    sizes = members.sum(axis=0)[:, None]
    fitted = members.T @ regress(kernel, responses, delta, kernel) / sizes
    left_out = members.T @ leave_out(kernel, responses, delta, np.arange(len(labels))) / sizes
    scale = np.clip(np.sum(left_out * fitted) / np.sum(fitted**2), 0.01, 1)
    agrees = np.sum(left_out * fitted, axis=1, keepdims=True) > 0
    trust = agrees * (sizes - 1) / (sizes - 1 + half_trust)
    means = trust * left_out + (1 - trust) * scale * fitted
    new = regress(kernel, responses, delta, new_rows)
    spokes = means - means.mean(axis=0)
    return {
        "distance": -((new[:, None] - means) ** 2).sum(axis=2),
        "angle": (new - means.mean(axis=0)) @ spokes.T / np.linalg.norm(spokes, axis=1),
    }
