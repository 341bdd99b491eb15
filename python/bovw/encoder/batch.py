"""Encoding a batch: each input is decoded, extracted and coded once, whatever is made from it."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bovw import progress
from bovw._core.pooling import SignatureSpec
from bovw.encoder.rows import DenseRows, Rows, SparseRows
from bovw.encoder.sources import extractor_key, grouped, open_source
from bovw.io.images import shared
from bovw.io.inputs import as_items, name_of
from bovw.runtime import parallel_map, thread_count

if TYPE_CHECKING:
    from bovw.encoder.estimator import Encoder

# Sparse rows wait in memory until their chunk is done. Threads idle for half an input at its end.
INPUTS_PER_THREAD = 64
CHUNK_ENTRIES = 1 << 25
MOST_NAMES = 10


@dataclass(frozen=True, eq=False)
class Output:
    """One signature to make of every input, and where to put it."""

    encoder: "Encoder"
    spec: SignatureSpec
    rows: Rows


def transform_encoders(encoders: Sequence["Encoder"], X: Any, start: int = 0) -> list[Any]:
    """Each fitted encoder's signatures of `X`. Messages number the inputs from `start`."""
    items = as_items(X)
    outputs = []
    for encoder in encoders:
        encoder.require_fitted()
        kind = DenseRows if encoder.output == "dense" else SparseRows
        outputs.append(Output(encoder, encoder.spec, kind(len(items), encoder.n_features_out_)))
    encode(outputs, items, start)
    return [output.rows.result() for output in outputs]


def encode(outputs: Sequence[Output], items: Sequence[Any], start: int = 0) -> None:
    by_extractor = [
        grouped(group, lambda output: id(output.encoder.coder_))
        for group in grouped(outputs, lambda output: extractor_key(output.encoder.extractor))
    ]
    seen: set[int] = set()

    def encode_one(index: int) -> None:
        item = shared(items[index]) if len(by_extractor) > 1 else items[index]
        for by_coder in by_extractor:
            source = open_source(by_coder[0][0].encoder.extractor, item, start + index)
            for group in by_coder:
                for output in group:
                    output.encoder.needs.check(source, name_of(item, start + index))
                rows = [output.rows.room_for(index) for output in group]
                if group[0].encoder.kernel.encode(source, [out.spec for out in group], rows):
                    seen.add(index)
                for output, row in zip(group, rows, strict=True):
                    output.rows.keep(index, row)
        advance(1)

    with progress.step("Encoding", len(items)) as advance:
        for chunk in _chunks(len(items), sum(output.rows.waiting_entries for output in outputs)):
            parallel_map(encode_one, chunk)
            for output in outputs:
                output.rows.flush()
    if outputs:
        warn_of_blanks(name_of(items[i], start + i) for i in range(len(items)) if i not in seen)


def _chunks(n: int, waiting_entries: int) -> Iterator[range]:
    size = max(n, 1)
    if waiting_entries:
        size = thread_count() * int(np.clip(CHUNK_ENTRIES // waiting_entries, 4, INPUTS_PER_THREAD))
    return (range(first, min(first + size, n)) for first in range(0, n, size))


def warn_of_blanks(blank: Iterable[str]) -> None:
    if names := list(blank):
        more = f" and {len(names) - MOST_NAMES:,} more" if len(names) > MOST_NAMES else ""
        warnings.warn(
            f"no descriptors (blank, too small or too faint), so a zero signature: "
            f"{', '.join(names[:MOST_NAMES])}{more}",
            stacklevel=2,
        )
