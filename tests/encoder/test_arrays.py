"""The core's plain passes over arrays, at any length."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bovw._core import encoder, runtime, source, vocabulary


@given(n=st.integers(0, 700), dim=st.integers(1, 20), placed=st.booleans(), turned=st.booleans())
def test_a_source_gives_back_any_of_its_rows(n, dim, placed, turned):
    rng = np.random.default_rng([n, dim])
    columns = (
        rng.random((n, dim), np.float32),
        rng.random((n, 2), np.float32) if placed else None,
        rng.random(n, np.float32) if turned else None,
    )
    features, rows = source.ArrayFeatures(*columns), rng.integers(0, max(n, 1), 2 * n)
    np.testing.assert_equal(features.read(), columns)
    np.testing.assert_equal(features.places(), columns[1:])
    np.testing.assert_equal(features.read(rows), [c if c is None else c[rows] for c in columns])


@given(n=st.integers(0, 3000), density=st.sampled_from([0, 0.01, 0.5, 1]))
def test_compressing_keeps_exactly_the_non_zeros(n, density):
    rng = np.random.default_rng(n)
    signature = (rng.normal(size=n) * (rng.random(n) < density)).astype(np.float32)
    columns, values = encoder.compress(signature)
    np.testing.assert_array_equal(columns, np.flatnonzero(signature))
    np.testing.assert_array_equal(values, signature[columns])


@given(n=st.integers(1, 300) | st.integers(1, 1 << 19), value=st.floats(width=32), data=st.data())
def test_the_largest_magnitude_is_found_anywhere(n, value, data):
    values = np.random.default_rng(n).random(n, np.float32)
    values[data.draw(st.integers(0, n - 1))] = value
    np.testing.assert_equal(runtime.largest_magnitude(values), float(np.abs(values).max()))


@given(n=st.integers(0, 500), dim=st.integers(1, 6), limit=st.integers(0, 600))
def test_distinct_rows_are_counted_up_to_the_limit(n, dim, limit):
    # Rounding leaves both 0 and -0, which are one value.
    X = np.random.default_rng([n, dim]).normal(size=(n, dim)).round().astype(np.float32)
    assert vocabulary.count_distinct(X, limit) == min(len(set(map(tuple, X.tolist()))), limit)
