"""Tuning and measuring a table's cells. Each result is kept in a file, so a run can be resumed."""

import json
from contextlib import closing
from pathlib import Path
from typing import Any

import joblib
import numpy as np

import bovw
from bench.accuracy.experiments import Cell, Method, Settings
from bench.accuracy.protocols import DEVELOPMENT_SEED, REPORTED_SEED, Plan
from bovw.classify.targets import as_targets
from bovw.cli.terminal import say
from bovw.encoder.sample import sample_features
from bovw.evaluation.results import mean_score
from bovw.io.output import atomic_write
from bovw.recipes import read_recipe, recipe_text
from bovw.tuning.grids import with_settings
from bovw.tuning.passes import Passes
from bovw.tuning.scoring import Scorer

ERROR_SAMPLE = 20_000
TINY = {
    "coder.vocabulary": 20,
    "extractor.size": [36, 36],
    "extractor.bin_sizes": [4],
    "extractor.steps": [3],
}


class Run:
    """`tiny` shrinks the images, the vocabularies and the grids, to check that everything runs."""

    def __init__(self, plan: Plan, folder: Path, tiny: bool) -> None:
        self.plan, self.folder, self.tiny = plan, folder, tiny
        folder.mkdir(parents=True, exist_ok=True)

    def results(self, cells: list[Cell]) -> list[dict[str, Any]]:
        """Each cell's recipe, its score in each split, and perhaps its quantisation error."""
        models = [self._model(cell) for cell in cells]
        files = [self._result_file(*pair) for pair in zip(cells, models, strict=True)]
        missing = {file: index for index, file in enumerate(files) if not file.exists()}
        if missing:
            self._measure([(cells[index], models[index], file) for file, index in missing.items()])
        return [json.loads(file.read_bytes()) for file in files]

    def _result_file(self, cell: Cell, model: Any) -> Path:
        splits = [
            [rows.tolist() for rows in split] for split in self.plan.splits[cell.train_per_class]
        ]
        return self._file(
            "cell", recipe_text(model), cell.with_error, splits, self.plan.pinned.tolist()
        )

    def _file(self, kind: str, *inputs: Any) -> Path:
        data = self.plan.data
        key = json.dumps([bovw.__version__, data.paths, data.labels.tolist(), inputs])
        return self.folder / f"{kind}-{joblib.hash(key)}.json"

    def _build(self, recipe: str, *changes: Settings) -> Any:
        model = bovw.recipe(recipe)
        for settings in changes:
            model = with_settings(model, settings)
        return with_settings(model, TINY) if self.tiny else model

    def _model(self, cell: Cell) -> Any:
        tuned = self._tuned(cell.method)[cell.pooling or "best"]
        seed = {"random_state": REPORTED_SEED}
        return self._build(cell.method.recipe, cell.method.settings, tuned, cell.settings, seed)

    def _tuned(self, method: Method) -> dict[str, Settings]:
        """The best settings; and under each type of pooling, the best with that same coder."""
        start: Settings = {}
        if method.like is not None:
            chosen = self._tuned(method.like)["best"]
            start = {
                key: value for key, value in chosen.items() if key.startswith(method.inherited)
            }
        if not method.grids:
            return {"best": start}
        poolings = {"pooling": list(method.poolings)} if method.poolings else {}
        grids = [{k: v[-1:] if self.tiny else v for k, v in grid.items()} for grid in method.grids]
        grids = [grid | poolings for grid in [{}, *grids]]  # the start meets every pooling too
        inputs = read_recipe(method.recipe), method.settings, start, grids, self.tiny
        file = self._file("tuning", inputs, self.plan.development.tolist())
        if not file.exists():
            say(f"Tuning {', '.join(key for grid in method.grids for key in grid) or 'pooling'}")
            model = self._build(method.recipe, method.settings, start)
            data = self.plan.data.subset(self.plan.development)
            ranked = bovw.tune(model, data, grid=grids, random_state=DEVELOPMENT_SEED).ranked()
            found = {"best": start | ranked[0].settings}
            for trial in ranked:
                if _coding(trial.model) == _coding(ranked[0].model):
                    kind = type(trial.model.encoder.chosen_pooling).__name__
                    found.setdefault(kind, start | trial.settings)
            _write(file, found)
        return json.loads(file.read_bytes())

    def _measure(self, jobs: list[tuple[Cell, Any, Path]]) -> None:
        """Encode only the images that some split uses, and index their kernel for each split."""
        every = [split for splits in self.plan.splits.values() for split in splits]
        used = np.unique(np.concatenate([rows for split in every for rows in split]))
        trained = np.searchsorted(used, np.unique(np.concatenate([train for train, _ in every])))
        data = self.plan.data.subset(used)
        targets = as_targets(data.labels, len(data))
        with closing(
            Passes(data.paths, np.searchsorted(used, self.plan.pinned), trained)
        ) as passes:
            for done, (index, parts) in enumerate(passes.visit([job[1] for job in jobs]), 1):
                cell, model, file = jobs[index]
                splits = [
                    (np.searchsorted(used, train), np.searchsorted(used, test))
                    for train, test in self.plan.splits[cell.train_per_class]
                ]
                scores = Scorer(model, parts, passes, targets, np.arange(len(data))).test_scores(
                    splits
                )
                values = [
                    100 * mean_score(targets.members[test], found, targets.multilabel)
                    for (_, test), found in zip(splits, scores, strict=True)
                ]
                result = {"per_split": values, "recipe": recipe_text(model)}
                if cell.with_error:
                    tested = [data.paths[row] for row in splits[0][1]]
                    result["quantisation_error"] = _error(passes.encoder(parts[0]), tested)
                _write(file, result)
                say(f"{done} of {len(jobs)}: {cell.row}, {cell.column}: {np.mean(values):.1f}")


def _coding(model: Any) -> str:
    return repr((model.encoder.extractor, model.encoder.preprocess, model.encoder.coder))


def _error(encoder: bovw.Encoder, paths: list[str]) -> float:
    sample = sample_features(encoder.extractor, paths[::5], encoder.needs, ERROR_SAMPLE, 1, seed=0)
    for step in encoder.preprocess_:
        sample = step.transform(sample)
    return float(encoder.coder_.quantisation_error(sample.descriptors))


def _write(file: Path, result: Any) -> None:
    with atomic_write(file) as stream:
        stream.write(json.dumps(result, indent=2).encode())
