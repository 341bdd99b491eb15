"""Benchmarks beside the peers, and the papers' tables. See docs/performance.md."""
