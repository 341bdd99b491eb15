"""Coders: descriptors in, codes over a vocabulary out."""
