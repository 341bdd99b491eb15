"""How well a model does on images that it has not seen."""

from bovw.evaluation.protocol import evaluate
from bovw.evaluation.results import Evaluation, SplitResult

__all__ = ["Evaluation", "SplitResult", "evaluate"]
