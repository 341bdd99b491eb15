"""What every whole model is."""

from typing import Any

from sklearn.utils import Tags

from bovw.classify.scores import ScoreClassifier
from bovw.pipeline.channel import Channel
from bovw.stage import seeded_clone
from bovw.validation import check_flag


class WholeModel(ScoreClassifier):
    """A classifier of images or descriptor sets.

    A subclass writes `chosen_classifier` and `chosen_channels`: its parameters with the defaults
    filled in. `fit` and `tune` both start from those, so they work on the same model.
    """

    encoder: Any
    classifier: Any
    flip: bool
    random_state: Any

    def chosen_classifier(self) -> Any:
        """Unfitted. It may be the parameter itself, so clone it before any change."""
        raise NotImplementedError

    def chosen_channels(self) -> list[Channel]:
        """New channels, whose encoders may be the parameters themselves."""
        raise NotImplementedError

    def seeded_channels(self, seed: int) -> list[Channel]:
        """The channels to fit. All have one seed, so that equal coders share a vocabulary."""
        channels = self.chosen_channels()
        for channel in channels:
            channel.encoder = seeded_clone(channel.encoder, seed)
        return channels

    def check_params(self) -> None:
        check_flag("flip", self.flip)
        channels = self.chosen_channels()
        if not channels:
            raise ValueError("encoder must be an Encoder or at least one Channel; got none")
        for channel in channels:
            channel.check_params()
            if self.flip and channel.encoder.extractor is None:
                raise ValueError("flip needs an extractor: descriptors cannot be mirrored")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.classifier_tags.multi_label = True
        return tags
