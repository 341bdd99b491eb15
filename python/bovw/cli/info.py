"""bovw info"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from bovw.cli import options, terminal


def command(
    model_file: Annotated[
        Path | None, Argument(metavar="[MODEL]", help="A model file to describe.")
    ] = None,
    only_recipe: Annotated[
        bool, Option("--as-recipe", help="Print only the model's recipe, ready to save.")
    ] = False,
    threads: options.Threads = None,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Show the SIMD level and threads in use, and what a model holds."""
    import bovw

    with terminal.running(threads, quiet):
        facts = bovw.show_config()
        model = bovw.load(model_file) if model_file else None
    if model is None:
        if only_recipe:
            raise ValueError("--as-recipe needs a MODEL")
        terminal.print_json(facts) if as_json else _print_facts(facts)
        return

    from bovw.recipes import recipe_table, recipe_text

    facts |= _describe(model)
    if as_json:
        table = recipe_table(model)
        terminal.print_json(table if only_recipe else facts | {"recipe": table})
        return
    if not only_recipe:
        _print_facts(facts)
        print()
    print(recipe_text(model), end="")


def _describe(model: Any) -> dict[str, Any]:
    channels = getattr(model, "channels_", [])
    facts = {
        "model": type(model).__name__,
        "classes": [str(name) for name in getattr(model, "classes_", [])],
        "multilabel": getattr(model, "multilabel_", None),
        "signature_length": getattr(model, "n_features_out_", None),
        "kernels": [channel.kernel for channel in channels],
        "weights": [channel.weight for channel in channels if len(channels) > 1],
        "delta": getattr(getattr(model, "classifier_", model), "delta_", None),
    }
    return {name: value for name, value in facts.items() if value not in (None, [])}


def _print_facts(facts: dict[str, Any]) -> None:
    terminal.print_table((name.replace("_", " "), _text(value)) for name, value in facts.items())


def _text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:.3g}" if isinstance(value, float) else str(value)
