"""Poolings and layouts: the codes of an image in, a vector per region out."""
