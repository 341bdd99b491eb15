"""Many models on one set of inputs, with every costly step done once for all that share it."""

from collections.abc import Hashable, Iterator, Sequence
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass, field
from tempfile import TemporaryFile
from typing import Any

import joblib
import numpy as np
from sklearn.frozen import FrozenEstimator

from bovw import kernels
from bovw.encoder import CodedFeatures, Encoder, fit_encoders
from bovw.encoder.batch import Output, encode
from bovw.encoder.rows import SpooledRows
from bovw.encoder.sources import grouped
from bovw.pipeline.batches import with_mirror_images
from bovw.pipeline.channel import Channel
from bovw.pipeline.geometric import GeometricPoolingClassifier
from bovw.progress import step
from bovw.stage import draw_seed
from bovw.vocabulary.base import Vocabulary

MEASURES = {
    "linear": kernels.linear,
    "intersection": kernels.intersection,
    "chi2_rbf": kernels.chi2_distances,
}


@dataclass(frozen=True, eq=False)
class Part:
    """A model's channel, seeded as `fit` would. Equal keys mean equal codes or equal signatures."""

    channel: Channel
    flip: bool
    pooled: bool
    coding_key: Hashable
    key: Hashable


def seed_of(model: Any) -> int:
    """The seed that `fit` would draw. A generator is left where it is."""
    return draw_seed(deepcopy(model.random_state))


def parts_of(model: Any) -> list[Part]:
    """The channels of a model that has a `random_state`."""
    pooled = not isinstance(model, GeometricPoolingClassifier)
    parts = []
    for channel in model.seeded_channels(seed_of(model)):
        encoder = channel.encoder
        coding = model.flip, pooled, _sample_key(encoder), joblib.hash(encoder.chosen_coder)
        later = encoder.chosen_pooling, encoder.layout, encoder.normalize, encoder.output
        parts.append(Part(channel, model.flip, pooled, coding, (coding, joblib.hash(later))))
    return parts


def _sample_key(encoder: Encoder) -> str:
    # Clones share an extractor that is no estimator, and it may allow no pickling.
    extractor = encoder.extractor
    same = extractor if extractor is None or hasattr(extractor, "get_params") else id(extractor)
    return str(joblib.hash((same, encoder.steps, encoder.sample_size, encoder.random_state)))


@dataclass
class _Coding:
    """What has been made from one coder's codes, by the keys of the parts."""

    encoders: dict[Hashable, Encoder] = field(default_factory=dict)
    signatures: dict[Hashable, SpooledRows] = field(default_factory=dict)
    codes: list[CodedFeatures] = field(default_factory=list)
    files: ExitStack = field(default_factory=ExitStack)


class Passes:
    """Vocabularies, coding passes and kernel matrices of `items`. Close it after use.

    Signatures wait in temporary files. Only the current model's kernel matrices are in memory.

    Parameters
    ----------
    learn_from : array, optional
        The indices of the items that vocabularies learn from.
    mirror : array, optional
        The indices of the items that get a mirror image under `flip`. Both default to all.

    Attributes
    ----------
    kept : list of Part
        These stay ready, whatever other models are visited.
    """

    def __init__(self, items: Sequence[Any], learn_from: Any = None, mirror: Any = None) -> None:
        everything: Any = np.arange(len(items))
        self.items = items
        self.kept: list[Part] = []
        self._sample = [items[i] for i in (everything if learn_from is None else learn_from)]
        self._mirror = everything if mirror is None else np.asarray(mirror)
        self._vocabularies: dict[Hashable, Vocabulary] = {}
        self._codings: dict[Hashable, _Coding] = {}
        self._matrices: dict[Hashable, np.ndarray] = {}

    def visit(self, models: Sequence[Any]) -> Iterator[tuple[int, list[Part]]]:
        """Each model's index and parts, in an order that shares work. The parts are then ready."""
        jobs = list(enumerate(map(parts_of, models)))
        wanted = {part.key: part for _, parts in jobs for part in parts}
        stages = grouped(jobs, lambda job: tuple(part.coding_key for part in job[1]))
        last_use = {part.coding_key: n for n, stage in enumerate(stages) for part in stage[0][1]}
        for n, same_codes in enumerate(stages):
            to_come = {key for key, last in last_use.items() if last >= n}
            self._drop_all_but(to_come | {part.coding_key for part in self.kept})
            keys = dict.fromkeys(part.coding_key for part in same_codes[0][1])
            for key in keys:
                parts = [part for part in wanted.values() if part.coding_key == key]
                self._code(parts, has_others=len(keys) > 1)
            for same in grouped(same_codes, lambda job: tuple(part.key for part in job[1])):
                for same_kernels in grouped(same, lambda job: tuple(map(_matrix_key, job[1]))):
                    used = set(map(_matrix_key, same_kernels[0][1]))
                    self._matrices = {k: m for k, m in self._matrices.items() if k in used}
                    yield from same_kernels

    def rows(self, flip: bool) -> tuple[np.ndarray, list[Any]]:
        """For each row, the index of its item; and the rows' inputs. Mirror images come last."""
        rows, mirrored = with_mirror_images([self.items[i] for i in self._mirror], flip)
        n = len(self._mirror)
        owners = np.concatenate([np.arange(len(self.items)), self._mirror[rows[n:]]])
        return owners, [*self.items, *mirrored[n:]]

    def encoder(self, part: Part) -> Encoder:
        return self._codings[part.coding_key].encoders[part.key]

    def codes(self, part: Part) -> list[CodedFeatures]:
        return self._codings[part.coding_key].codes

    def signatures(self, part: Part) -> Any:
        return self._codings[part.coding_key].signatures[part.key].result()

    def matrix(self, part: Part) -> np.ndarray:
        """The kernel between all rows; for "chi2_rbf" the distances, which serve every ρ."""
        key = _matrix_key(part)
        if key not in self._matrices:
            with step("Computing the kernel"):
                self._matrices[key] = MEASURES[str(part.channel.kernel)](self.signatures(part))
        return self._matrices[key]

    def close(self) -> None:
        self._drop_all_but(set())

    def _drop_all_but(self, coding_keys: set[Hashable]) -> None:
        for key in self._codings.keys() - coding_keys:
            self._codings.pop(key).files.close()

    def _code(self, parts: list[Part], has_others: bool) -> None:
        """One pass over the items, for those of `parts` that are not there yet."""
        coding = self._codings.setdefault(parts[0].coding_key, _Coding())
        new = {part.key: part.channel.encoder for part in parts if part.key not in coding.encoders}
        if not new:
            return
        encoders, inputs = list(new.values()), self.rows(parts[0].flip)[1]
        self._fit(encoders, has_others)
        if parts[0].pooled:
            file = coding.files.enter_context(TemporaryFile())  # noqa: SIM115
            for key, encoder in new.items():
                shape, is_dense = (len(inputs), encoder.n_features_out_), encoder.output == "dense"
                coding.signatures[key] = SpooledRows(*shape, file, is_dense)
            encode([Output(e, e.spec, coding.signatures[key]) for key, e in new.items()], inputs)
        elif not coding.codes:
            coding.codes = encoders[0].codes(inputs)
        coding.encoders |= new

    def _fit(self, encoders: list[Encoder], has_others: bool) -> None:
        """Fit encoders of one coding key, with the words of an earlier coder if they are equal."""
        first, coder = encoders[0], encoders[0].chosen_coder
        learner = coder.vocabulary, coder.random_state, type(coder.new_vocabulary(1))
        key = _sample_key(first), joblib.hash(learner)
        if key in self._vocabularies:
            coder.set_params(vocabulary=FrozenEstimator(self._vocabularies[key]))
        for encoder in encoders:
            encoder.set_params(extractor=first.extractor, coder=coder)
        fit_encoders(encoders, self._sample, has_others)
        if isinstance(first.coder_.vocabulary_, Vocabulary):
            self._vocabularies[key] = first.coder_.vocabulary_


def _matrix_key(part: Part) -> Hashable:
    return part.key, part.channel.kernel
