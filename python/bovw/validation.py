"""Checks of parameters and arrays, with errors that say what was got and what is expected."""

import math
from collections.abc import Collection
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_array

from bovw._core import runtime as core
from bovw.limits import MAX_DIMENSIONS, MAX_MAGNITUDE, MIN_MAGNITUDE


def check_integer(name: str, value: Any, low: int = 1, high: int = (1 << 31) - 1) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number from {low} to {high:,}; got {value!r}")


def check_real(
    name: str, value: Any, low: float = 0, high: float = math.inf, *, above: bool = False
) -> None:
    """Require a finite number in [low, high], or in (low, high] if `above`."""
    is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not (is_number and low <= value <= high) or (above and value == low):
        bounds = f"above {low:g}" if above else f"of at least {low:g}"
        bounds += f" and at most {high:g}" if high < math.inf else ""
        raise ValueError(f"{name} must be a number {bounds}; got {value!r}")


def is_auto(value: Any) -> bool:
    return isinstance(value, str) and value == "auto"


def check_positive_or_auto(name: str, value: Any) -> None:
    if not is_auto(value):
        check_real(f'{name}, unless "auto",', value, above=True)


def check_flag(name: str, value: Any) -> None:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be true or false; got {value!r}")


def check_choice(name: str, value: Any, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(
            f"{name} must be one of {', '.join(choices)}; got {value!r}{suggest(value, choices)}"
        )


def refuse_class(name: str, value: Any) -> None:
    if isinstance(value, type):
        raise ValueError(f"{name} must be an object, not a class: write {value.__name__}()")


def suggest(value: Any, choices: Collection[str]) -> str:
    """The end of an error message that names the choice nearest to `value`, if one is near."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(str(value).lower(), by_lower_case, n=1, cutoff=0.5)
    return f" (did you mean {by_lower_case[nearest[0]]!r}?)" if nearest else ""


def from_tensor(values: Any) -> Any:
    """A PyTorch tensor, which may need gradients or be bfloat16, as an array; else `values`."""
    return np.asarray(values.detach().float()) if hasattr(values, "detach") else values


def as_descriptors(
    values: Any, name: str = "descriptors", *, min_rows: int = 0, learned_from: bool = False
) -> np.ndarray:
    """`values` as a finite, C-ordered (n, D) float32 array, copied only if it must be."""
    values = from_tensor(values)
    is_ready = type(values) is np.ndarray and values.dtype == np.float32 and values.ndim == 2
    if not (is_ready and values.flags.c_contiguous and values.size and len(values) >= min_rows):
        with np.errstate(over="ignore"):
            values = check_array(
                values,
                dtype=np.float32,
                order="C",
                ensure_all_finite=False,
                ensure_min_samples=min_rows,
                input_name=name,
            )
    if values.shape[1] > MAX_DIMENSIONS:
        raise ValueError(
            f"{name} have {values.shape[1]:,} dimensions; the limit is {MAX_DIMENSIONS:,}"
        )
    largest = core.largest_magnitude(values)
    if not math.isfinite(largest):
        raise ValueError(f"{name} contain NaN or infinity")
    if largest > MAX_MAGNITUDE:
        raise ValueError(f"{name} reach {largest:.3g}; the limit is {MAX_MAGNITUDE:g}")
    if learned_from and 0 < largest < MIN_MAGNITUDE:
        raise ValueError(f"{name} reach only {largest:.3g}; scale them above {MIN_MAGNITUDE:g}")
    return values
