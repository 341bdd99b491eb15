"""Training signatures kept in a user's store, so that the next run need not encode them again."""

import logging
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from bovw.classify.chunked import Chunked
from bovw.encoder import Encoder, fit_encoders
from bovw.io.folders import STORE_MODEL
from bovw.io.models import fingerprint, load
from bovw.io.store import SignatureStore
from bovw.io.store.encoding import default_chunk_size
from bovw.io.store.writer import replacing, write_store
from bovw.pipeline.channel import Channel, taken_apart

log = logging.getLogger(__name__)


class TrainingStores:
    """A store for each channel's signatures of `paths`, and one more for those of `mirrored`.

    The first channel's is `folder` itself, and the others lie inside it. A channel takes over the
    fitted encoder of its store, or else is fitted here. With `any_seed`, its seed may differ.
    If `folder` was encoded by a whole model with these channels, it serves them all.
    """

    def __init__(
        self,
        folder: Path,
        channels: list[Channel],
        paths: Sequence[Any],
        mirrored: Sequence[Any],
        any_seed: bool,
    ) -> None:
        folders = [folder, *(folder / f"channel-{n + 1}" for n in range(1, len(channels)))]
        self._sides: list[list[SignatureStore]] = []
        with replacing(folder, paths):
            models = _fitted_models(folders, channels, paths, any_seed)
            self._joined = models[0].channels_ if len(models) < len(channels) else []
            folders = folders[: len(models)]
            # With one chunk size, the channels' stores are cut at the same rows.
            size = default_chunk_size(sum(model.n_features_out_ for model in models))
            write = partial(write_store, images=None, on_error="stop", scheduler=None)
            for name, files in (("", paths), ("mirrored", mirrored))[: 1 + bool(mirrored)]:
                for place, model in zip(folders, models, strict=True):
                    write(model, files, place / name, chunk_size=size, mirrored=bool(name))
                self._sides.append([SignatureStore(place / name) for place in folders])

    def read(self) -> list[Any]:
        """Each channel's signatures, whole."""
        places = zip(*self._sides, strict=True)
        return self._apart([_stacked([s.read() for s in stores]) for stores in places])

    def chunks(self) -> Iterator[list[Any]]:
        """Each channel's signatures, a chunk at a time."""
        for stores in self._sides:
            for readers in zip(*(store.readers() for store in stores), strict=True):
                yield self._apart([read() for _, read in readers])

    def first_channel(self) -> Chunked:
        firsts = [stores[0] for stores in self._sides]
        return Chunked([pair for store in firsts for pair in store.readers()], firsts[0].shape[1])

    def _apart(self, signatures: list[Any]) -> list[Any]:
        return taken_apart(signatures[0], self._joined) if self._joined else signatures


def _fitted_models(
    folders: list[Path], channels: list[Channel], paths: Sequence[Any], any_seed: bool
) -> list[Any]:
    """The model of each store that is needed. All channels are left with fitted encoders."""
    models, unfitted = [], []
    for place, channel in zip(folders, channels, strict=True):
        if (place / STORE_MODEL).is_file():
            models.append(model := load(place / STORE_MODEL))
            held = [one.encoder for one in getattr(model, "channels_", [])] or [model]
            is_whole = place == folders[0] and len(held) == len(channels)
            served = channels if is_whole else [channel]
            for one, encoder in zip(
                served, held if len(held) == len(served) else [None], strict=True
            ):
                one.encoder = _matching(encoder, one.encoder, any_seed, place)
            log.info(f"Using the vocabulary of the store {place}")
            if is_whole:
                return models
        else:
            fingerprint(channel.encoder)  # fails now if it could not be stored
            models.append(channel.encoder)
            unfitted.append(channel.encoder)
    fit_encoders(unfitted, paths, len(unfitted) < len(channels))
    return models


def _matching(encoder: Any, wanted: Encoder, any_seed: bool, folder: Path) -> Encoder:
    """A store's fitted `encoder`, which must have the settings of `wanted`."""
    if isinstance(encoder, Encoder):
        if any_seed:
            wanted = clone(wanted).set_params(random_state=encoder.random_state)
        if fingerprint(clone(encoder)) == fingerprint(clone(wanted)):
            return encoder
    raise ValueError(
        f"the store {folder} was not made with these settings and this seed; "
        "use the recipe and seed that made it, or another folder"
    )


def _stacked(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    return sparse.vstack(parts, format="csr") if sparse.issparse(parts[0]) else np.vstack(parts)
