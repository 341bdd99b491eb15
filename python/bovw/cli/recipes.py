"""bovw recipes"""

from typing import Annotated

from typer import Argument

from bovw.cli import inputs, options, terminal


def command(
    name: Annotated[
        str | None, Argument(metavar="[NAME|FILE]", help="A recipe to check and print as TOML.")
    ] = None,
    settings: options.Settings = None,
    as_json: options.Json = False,
) -> None:
    """List the named recipes, or print one to save and edit."""
    from bovw import recipes

    if name is None and not settings:
        named = recipes.list_recipes()
        terminal.print_json(named) if as_json else terminal.print_table(named.items())
        return
    model = inputs.model_from_recipe(name or options.DEFAULT_RECIPE, settings)
    if as_json:
        terminal.print_json(recipes.recipe_table(model))
    else:
        print(recipes.recipe_text(model), end="")
