"""bovw evaluate"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from bovw.cli import inputs, options, terminal

if TYPE_CHECKING:
    from bovw.evaluation import Evaluation


def _count(flag: str, text: str, least: int = 1) -> Any:
    return Option(flag, metavar="N", min=least, help=text)


def command(
    data: options.Data,
    recipe: options.Recipe = options.DEFAULT_RECIPE,
    settings: options.Settings = None,
    train_per_class: Annotated[
        int | None, _count("--train-per-class", "Train on N random images a class; test the rest.")
    ] = None,
    splits: Annotated[int | None, _count("--splits", "Draw N such splits. Default: 3.")] = None,
    folds: Annotated[
        int | None, _count("--folds", "Or cross-validate in N folds. Default: 5.", least=2)
    ] = None,
    test_per_class: Annotated[
        int | None, _count("--test-per-class", "Test at most N images a class in a split.")
    ] = None,
    report: Annotated[
        Path | None, Option("--report", metavar="HTML", help="Also write a page with pictures.")
    ] = None,
    images: options.Images = None,
    on_error: options.OnError = options.ErrorPolicy.STOP,
    seed: options.Seed = options.DEFAULT_SEED,
    threads: options.Threads = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Measure a recipe on images that it was not trained on."""
    from bovw import evaluate

    if train_per_class and folds:
        raise ValueError("give either --train-per-class or --folds, not both")
    if splits and not train_per_class:
        raise ValueError("--splits needs --train-per-class; for cross-validation, give --folds")
    if report:
        from bovw.report import write_report

        inputs.check_output(report, [data, recipe])
    with terminal.running(threads, quiet):
        inputs.trial_model(recipe, settings)  # a wrong recipe fails before files are read
        dataset, skipped = inputs.readable_dataset(data, images, on_error)
        if report:
            inputs.check_output(report, [*dataset.paths, *skipped])
        result = evaluate(
            inputs.model_from_recipe(recipe, settings, dataset.paths),
            dataset,
            train_per_class=train_per_class,
            splits=splits,
            folds=folds,
            test_per_class=test_per_class,
            random_state=seed,
        )
    unit = "splits" if train_per_class else "folds"
    if as_json:
        terminal.print_json(result.to_dict() | {"skipped": skipped})
    else:
        _print_result(result, unit)
    if report:
        with terminal.running(threads, quiet):
            write_report(result, report, title=data.resolve().name, unit=unit, skipped=len(skipped))


def _print_result(result: "Evaluation", unit: str) -> None:
    figures = result.to_dict()
    header = ("label", "average precision") if result.multilabel else ("class", "accuracy")
    terminal.print_table(
        [(name, _percent(value)) for name, value in figures["per_class"].items()], header
    )
    line = f"\n{result.metric.replace('_', ' ')}: {_percent(figures[result.metric])}"
    if result.std is not None:
        each = ", ".join(map(_percent, figures["per_split"]))
        line += f" ± {100 * result.std:.2f} over {len(result.splits)} {unit} ({each})"
    print(line)


def _percent(value: float | None) -> str:
    return "not tested" if value is None else f"{value:.2%}"
