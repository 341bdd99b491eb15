"""Which of an image's descriptors spoke for a class, and which against it."""

from bovw.explanation.parts import Explanation, explain

__all__ = ["Explanation", "explain"]
