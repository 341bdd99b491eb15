"""Classifiers, on signatures and on whole images."""
