"""The papers' accuracy tables: ``python -m bench.accuracy TABLE DATA``."""
