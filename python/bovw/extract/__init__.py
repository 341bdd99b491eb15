"""Extractors: an image in, local features out."""
