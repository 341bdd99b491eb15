"""The encoder: the stages joined, from images or descriptor sets to signatures."""

from bovw.encoder.batch import transform_encoders
from bovw.encoder.estimator import CodedFeatures, Encoder
from bovw.encoder.fitting import fit_encoders

__all__ = ["CodedFeatures", "Encoder", "fit_encoders", "transform_encoders"]
