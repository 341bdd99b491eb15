import numpy as np
import pytest
from scipy.sparse import csr_matrix
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, LinearSVC

import bovw
from bovw.encoder.estimator import CodedFeatures
from bovw.explanation.credit import share_out
from bovw.pooling.layouts import WHOLE_IMAGE

RNG = np.random.default_rng(0)
POSITIONS = RNG.random((40, 2))
SETS = [
    bovw.Features(RNG.normal(size=(40, 6)) + np.eye(6)[i % 3], POSITIONS, RNG.random(40) * 6)
    for i in range(19)
]
NEW = SETS.pop()
NEW.descriptors[:3] = 0
THREE = np.arange(18) % 3
TARGETS = {
    "three": THREE,
    "two": THREE == 0,
    "labels": np.column_stack([THREE == 0, THREE < 2, np.arange(18) % 2]).astype(int),
}
PYRAMID = bovw.SpatialPyramid((1, (2, 3)))


def encoder(coder=None, pooling=None, layout=PYRAMID, **options):
    return bovw.Encoder(None, coder or bovw.LcSA(8, 3, sigma=1.0), pooling, layout, **options)


def assert_adds_up(model, y=THREE):
    model.set_params(random_state=0).fit(SETS, y)
    found = [bovw.explain(model, NEW, label) for label in model.classes_]
    scores, expected = np.array([one.score for one in found]), model.decision_function([NEW])[0]
    scores = scores if np.ndim(expected) else scores[1] - scores[0]
    np.testing.assert_allclose(scores, expected, rtol=1e-4, atol=1e-4 * abs(found[0].parts).sum())
    assert found[0].parts.any()
    assert not found[0].parts[:3].any()  # flat patches
    assert found[0].heat_map(30, 50).sum() == pytest.approx(found[0].parts.sum())


POOLINGS = [
    bovw.Max(),
    bovw.Avg(),
    bovw.LpNorm(3, top_n=4),
    bovw.MixOrd((1, 3, 9)),
    bovw.MaxExp(),
    bovw.ExaPro(),
    bovw.Gamma(),
    bovw.AxMin(top_n=3),
]
CODERS = [
    bovw.HardAssignment(8),
    bovw.SoftAssignment(8),
    bovw.LLC(8, 3),
    bovw.SparseCoding(8, signed=True),
    bovw.SparseCoding(8, signed=True, signs="magnitude"),
    bovw.VLAD(4),
    bovw.FisherVector(4),
]
LAYOUTS = [None, bovw.AnglePyramid((1, 3)), bovw.ReceptiveFields(5), bovw.RandomPartitions((2,), 3)]


@pytest.mark.parametrize(
    "stages",
    [{"pooling": pooling} for pooling in POOLINGS]
    + [{"coder": coder} for coder in CODERS]
    + [{"layout": layout} for layout in LAYOUTS]
    + [{"coder": bovw.FisherVector(3), "preprocess": [bovw.PCA(4), bovw.SpatialCoordinates()]}]
    + [{"output": "csr", "normalize": False, "preprocess": [bovw.SpatialCoordinates()]}],
    ids=str,
)
def test_the_parts_add_up_for_every_stage(stages):
    assert_adds_up(bovw.ImageClassifier(encoder(**stages)))


@pytest.mark.parametrize("targets", TARGETS)
@pytest.mark.parametrize(
    "classifier",
    [
        bovw.KDA(),
        bovw.KDA(solver="primal"),
        bovw.SupportTensorMachine(),
        LinearSVC(),
        LogisticRegression(),
        SVC(kernel="linear"),
    ],
    ids=str,
)
def test_the_parts_add_up_for_every_linear_classifier_on_two_channels(classifier, targets):
    channels = [bovw.Channel(encoder(), weight=3), encoder(pooling=bovw.Avg(), output="csr")]
    model = bovw.ImageClassifier(channels, classifier)
    if isinstance(classifier, SVC) and targets == "three":
        with pytest.raises(ValueError, match="votes between pairs"):
            bovw.explain(model.fit(SETS, THREE), NEW)
    else:
        assert_adds_up(model, TARGETS[targets])


@pytest.mark.parametrize("layout", [None, PYRAMID, *LAYOUTS[2:]], ids=str)
def test_the_parts_add_up_under_geometric_pooling(layout):
    assert_adds_up(bovw.GeometricPoolingClassifier(encoder(layout=layout)))


@pytest.mark.parametrize(
    ("pooling", "shares"),
    [
        (bovw.Max(), [0, 1, 0, 0, 0]),
        (bovw.Avg(), [2, 4, 1, 2, 0]),
        (bovw.LpNorm(2), [4, 16, 1, 4, 0]),
        (bovw.AxMin(top_n=2), [1, 4, 0, 1, 0]),
        (bovw.MixOrd([3]), [1, 0, 0, 1, 0]),
    ],
    ids=str,
)
def test_credit_goes_to_the_codes_that_were_pooled(pooling, shares):
    coded = CodedFeatures(csr_matrix([[0.2], [0.4], [0.1], [0.2], [0]]), None, None)
    parts = share_out(np.ones((1, 1, 1)), coded, WHOLE_IMAGE, pooling)
    np.testing.assert_allclose(parts, np.divide(shares, sum(shares)))


@pytest.mark.parametrize("coder", [bovw.LcSA(8), bovw.FisherVector(1), bovw.VLAD(1)], ids=str)
def test_the_map_is_hottest_on_the_object(coder, rng):
    def scene(has_object, top, left):
        grid = rng.normal(size=(8, 12, 6))
        grid[top : top + 2, left : left + 2, 0] += 12 * has_object
        return grid

    scenes = [scene(i % 2, *rng.integers(0, 7, 2)) for i in range(60)]
    model = bovw.ImageClassifier(encoder(coder, layout=None), random_state=0)
    found = bovw.explain(model.fit(scenes, ["empty", "object"] * 30), scene(True, 1, 9))
    row, column = np.unravel_index(found.heat_map(8, 12).argmax(), (8, 12))
    assert (found.label, row in (1, 2), column in (9, 10)) == ("object", True, True)


@pytest.mark.parametrize(
    ("classifier", "cause"),
    [
        (bovw.KDA("chi2_rbf"), "chi2_rbf kernel is not linear"),
        (bovw.KDA("chi2_rbf", solver="primal"), "chi2_rbf kernel is not linear"),
        (bovw.KDA("intersection"), "intersection kernel is not linear"),
        (SVC(), "SVC is not a linear"),
        (KNeighborsClassifier(3), "KNeighborsClassifier is not a linear"),
    ],
)
def test_other_models_are_refused_with_the_reason(classifier, cause):
    model = bovw.ImageClassifier(encoder(), classifier, random_state=0).fit(SETS, TARGETS["two"])
    with pytest.raises(ValueError, match=cause):
        bovw.explain(model, NEW)


@pytest.mark.parametrize("coder", [bovw.FisherVector(3, False), bovw.VLAD(3, False)], ids=str)
def test_without_normalisation_a_residual_part_is_the_descriptors_own_score(coder):
    model = bovw.ImageClassifier(encoder(coder, layout=None, normalize=False), random_state=0)
    found = bovw.explain(model.fit(SETS, THREE), NEW, 1)
    alone = model.decision_function(list(NEW.descriptors[3:, None]))[:, 1] - found.bias
    divisor = len(NEW) if isinstance(coder, bovw.FisherVector) else 1
    np.testing.assert_allclose(found.parts[3:], alone / divisor, atol=1e-3 * abs(found.parts).max())


@pytest.mark.parametrize("coder", [None, bovw.VLAD(3)], ids=str)
def test_a_set_without_descriptors_scores_the_bias(coder):
    model = bovw.ImageClassifier(encoder(coder), random_state=0).fit(SETS, THREE)
    with pytest.warns(UserWarning, match="no descriptors"):
        found = bovw.explain(model, np.empty((0, 6)))
    assert found.score == found.bias
    assert not found.heat_map(4, 4).any()
