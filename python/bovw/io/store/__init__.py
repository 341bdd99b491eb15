"""Signatures on disk: written in chunks, resumed after any interruption, and searched exactly."""

from bovw.io.store.search import Matches
from bovw.io.store.store import Chunk, SignatureStore

__all__ = ["Chunk", "Matches", "SignatureStore"]
