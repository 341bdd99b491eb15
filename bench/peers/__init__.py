"""Thin calls into the libraries that bovw is measured against."""
