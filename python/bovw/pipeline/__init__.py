"""Whole models: encoders and a classifier joined, from images to labels."""
