from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import bovw
from bovw.reference import pooling as reference

WITH_TOP_N = [
    (bovw.Avg, reference.average, {}),
    (bovw.LpNorm, reference.lp_norm, {"p": 1}),
    (bovw.LpNorm, reference.lp_norm, {"p": 3.5}),
    (bovw.MaxExp, reference.max_exp, {}),
    (bovw.MaxExp, reference.max_exp, {"n_bar": 2.5}),
    (bovw.ExaPro, reference.exa_pro, {}),
    (bovw.Gamma, reference.gamma_correction, {"gamma": 0.32}),
    (bovw.AxMin, reference.ax_min, {}),
    (bovw.AxMin, reference.ax_min, {"beta": 1.8}),
]


def random_codes(rng, n, n_words, density=0.3):
    values = rng.uniform(0, 1.2, (n, n_words)) ** 3
    return (values * (rng.random((n, n_words)) < density)).astype(np.float32)


@pytest.mark.parametrize(("kind", "twin", "params"), WITH_TOP_N)
@given(
    n=st.integers(1, 60),
    n_words=st.integers(1, 40),
    top_n=st.sampled_from([None, 1, 2, 3, 5, 6, 15, 40, 10**9]),
    density=st.sampled_from([0, 0.1, 1]),
)
def test_pooling_matches_the_reference(kind, twin, params, n, n_words, top_n, density):
    codes = random_codes(np.random.default_rng(n), n, n_words, density)
    pooled = kind(**params, top_n=top_n).pool(sparse.csr_matrix(codes))
    np.testing.assert_allclose(
        pooled, twin(reference.top(codes, top_n), **params), rtol=1e-5, atol=1e-12
    )


@pytest.mark.parametrize(("kind", "twin", "params"), WITH_TOP_N)
@pytest.mark.parametrize("top_n", [None, 3, 20])
def test_dense_codes_are_pooled_as_they_are_made(smooth_data, kind, twin, params, top_n):
    X = smooth_data(450, 12)
    coder = bovw.SoftAssignment(smooth_data(37, 12, seed=1), 0.25)
    encoder = bovw.Encoder(None, coder, kind(**params, top_n=top_n), normalize=False)
    expected = partial(twin, **params)(reference.top(coder.fit_transform(X), top_n))
    np.testing.assert_allclose(encoder.fit_transform([X])[0], expected, rtol=1e-5)


def test_max_and_mixed_orders_match_the_reference(rng):
    codes = random_codes(rng, 20, 13, density=0.8)
    np.testing.assert_array_equal(bovw.Max().pool(codes), reference.maximum(codes))
    expected = [reference.mixed_order(codes, order) for order in (3, 1, 12, 21)]
    np.testing.assert_array_equal(bovw.MixOrd((3, 1, 12, 21)).pool(codes), np.concatenate(expected))


def test_identities_between_poolings(rng):
    codes = random_codes(rng, 30, 20) / 2
    np.testing.assert_array_equal(bovw.Avg(top_n=1).pool(codes), bovw.Max().pool(codes))
    np.testing.assert_array_equal(bovw.AxMin(beta=1).pool(codes), bovw.Avg().pool(codes))
    np.testing.assert_allclose(bovw.LpNorm(1e6).pool(codes), bovw.Max().pool(codes), rtol=1e-5)


def test_top_n_counts_zeros_and_stops_at_the_regions_size():
    codes = [[0.6, 0], [0, 0], [0.3, 0], [0, 0]]
    np.testing.assert_allclose(bovw.Avg(top_n=3).pool(codes), [0.3, 0])
    np.testing.assert_allclose(bovw.Avg(top_n=9).pool(codes), [0.225, 0])


def test_tiny_codes_survive_the_likelihood_poolings():
    codes = np.full((1000, 1), 1e-12)
    for pooling in (bovw.MaxExp(), bovw.ExaPro()):
        assert pooling.pool(codes)[0] == pytest.approx(1e-9, rel=1e-5, abs=0)


def test_an_empty_region_is_zero():
    for pooling in [bovw.Max(), *(kind(**params) for kind, _, params in WITH_TOP_N)]:
        np.testing.assert_array_equal(pooling.pool(np.zeros((0, 4))), np.zeros(4))


def test_negative_codes_are_refused():
    with pytest.raises(ValueError, match="must not be negative"):
        bovw.Max().pool([[1, -1]])
