"""Every coder with every pooling and layout, against the references."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone

import bovw
from bovw.reference import coding
from bovw.reference import pooling as reference

CODERS = [
    bovw.HardAssignment(),
    bovw.SoftAssignment(sigma=0.3),
    bovw.LcSA(sigma=0.3),
    bovw.LcSA(sigma=0.3, dilation=8),
    bovw.LLC(),
    bovw.LLC(variant="signed"),
    bovw.LLC(variant="full", signs="magnitude"),
    bovw.SparseCoding(),
    bovw.SparseCoding(signed=True),
    bovw.SparseCoding(signed=True, signs="magnitude"),
]
POOLINGS = [
    (bovw.Avg(), reference.average),
    (bovw.Max(), reference.maximum),
    (bovw.LpNorm(3), lambda codes: reference.lp_norm(codes, 3)),
    (bovw.MixOrd((2,)), lambda codes: reference.mixed_order(codes, 2)),
    (bovw.MaxExp(), reference.max_exp),
    (bovw.ExaPro(top_n=7), lambda codes: reference.exa_pro(reference.top(codes, 7))),
    (bovw.Gamma(0.9), lambda codes: reference.gamma_correction(codes, 0.9)),
    (bovw.AxMin(top_n=3), lambda codes: reference.ax_min(reference.top(codes, 3))),
]
LAYOUTS = [
    None,
    bovw.SpatialPyramid((1, 2, 5)),
    bovw.AnglePyramid((1, 3)),
    bovw.ReceptiveFields(4),
    bovw.RandomPartitions((1, 2), 2),
]


def members_of(layout, features):
    if layout is None:
        return np.ones((1, len(features)), dtype=bool)
    if isinstance(layout, bovw.AnglePyramid):
        return reference.angle_pyramid(features.angles, layout.levels)
    return reference.in_boxes(features.positions, layout.regions_)


@pytest.fixture
def features(smooth_data, rng):
    descriptors = smooth_data(420, 10)
    descriptors[rng.random(420) < 0.2] = 0
    return bovw.Features(descriptors, rng.random((420, 2)) ** 4 * 0.9, rng.uniform(0, 7, 420))


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
@pytest.mark.parametrize("coder", CODERS, ids=str)
def test_the_fused_signature_equals_the_stages_one_by_one(smooth_data, features, coder, layout):
    coder = clone(coder).set_params(vocabulary=smooth_data(19, 10, seed=1))
    for pooling, twin in POOLINGS:
        encoder = bovw.Encoder(None, coder, pooling, layout, random_state=0).fit([features])
        codes = encoder.coder_.transform(features.descriptors)
        codes = codes.toarray() if sparse.issparse(codes) else codes
        codes = codes * features.descriptors.any(axis=1, keepdims=True)
        if coder.is_signed:
            codes = coding.without_signs(codes, coder.signs)
        expected = reference.signature(
            codes.astype(float), members_of(encoder.layout_, features), twin
        )
        assert encoder.signature_length() == encoder.n_features_out_
        np.testing.assert_allclose(encoder.transform([features])[0], expected, atol=2e-5)
    np.testing.assert_allclose(encoder.codes([features])[0].codes.toarray(), codes, atol=1e-4)


@pytest.mark.filterwarnings("ignore:no descriptors")
@settings(max_examples=100)
@given(
    coder=st.sampled_from(CODERS),
    pooling=st.sampled_from(POOLINGS),
    layout=st.sampled_from(LAYOUTS),
    steps=st.lists(
        st.sampled_from([bovw.PCA(whiten=True), bovw.UnitLength(), bovw.SpatialCoordinates()]),
        max_size=3,
    ),
    dim=st.integers(2, 40),
    n_words=st.integers(5, 70),
    n=st.sampled_from([0, 1, 7, 385, 1600]),
    flat_share=st.sampled_from([0, 0.5, 1]),
)
def test_any_pipeline_pools_its_own_codes(
    coder, pooling, layout, steps, dim, n_words, n, flat_share
):
    rng = np.random.default_rng([dim, n_words])

    def draw(n, flat_share):
        descriptors = rng.normal(size=(n, dim)) * (rng.random((n, 1)) >= flat_share)
        return bovw.Features(descriptors, rng.random((n, 2)), rng.uniform(0, 7, n))

    coder = clone(coder).set_params(vocabulary=n_words)
    encoder = bovw.Encoder(None, coder, pooling[0], layout, steps, random_state=0)
    encoder.fit([draw(150, 0)])
    features = draw(min(n, 7) if getattr(coder, "variant", "") == "full" else n, flat_share)
    codes = encoder.codes([features])[0].codes.toarray().astype(float)
    assert not codes[~features.descriptors.any(axis=1)].any()
    expected = reference.signature(codes, members_of(encoder.layout_, features), pooling[1])
    np.testing.assert_allclose(encoder.transform([features])[0], expected, atol=2e-5)


@pytest.mark.parametrize("name", ["VLAD", "FisherVector"])
def test_moment_coders_run_with_averaging_and_refuse_other_poolings(features, name):
    coder = getattr(bovw, name)(4)
    for layout in LAYOUTS:
        signature = bovw.Encoder(None, coder, bovw.Avg(), layout).fit_transform([features])
        assert np.linalg.norm(signature) == pytest.approx(1)
    for pooling, _ in POOLINGS[1:]:
        with pytest.raises(ValueError, match=name):
            bovw.Encoder(None, coder, pooling).check_params()


def test_mixed_orders_give_the_mean_of_their_kernels(smooth_data, rng):
    sets = [bovw.Features(smooth_data(200, 8, seed), rng.random((200, 2))) for seed in range(4)]
    encoder = bovw.Encoder(None, bovw.LcSA(12), layout=bovw.SpatialPyramid((1, 2))).fit(sets)
    poolings = [bovw.MixOrd((1, 3)), bovw.MixOrd((1,)), bovw.MixOrd((3,))]
    both, first, third = (H @ H.T for H in encoder.transform_poolings(sets, poolings))
    np.testing.assert_allclose(both, (first + third) / 2, atol=1e-6)


def test_an_angle_pyramid_is_refused_without_rotation_invariant_sift():
    with pytest.raises(ValueError, match="rotation_invariant=True"):
        bovw.Encoder(bovw.DenseSIFT(), layout=bovw.AnglePyramid()).check_params()
