"""Matplotlib figures of what a model has learned. pyplot is not used: save one with `savefig`."""

try:
    import matplotlib  # noqa: F401
except ImportError:
    raise ImportError(
        """pictures need Matplotlib; in bovw's folder, run: pip install ".[report]\""""
    ) from None

from bovw.plot.flow import quantisation_flow
from bovw.plot.maps import evidence, geometric_weights
from bovw.plot.words import word_patches, word_usage

__all__ = ["evidence", "geometric_weights", "quantisation_flow", "word_patches", "word_usage"]
