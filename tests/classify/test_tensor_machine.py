import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import bovw
from bovw import SupportTensorMachine
from bovw.classify import alternation
from bovw.reference.geometric import objective


@pytest.fixture
def noisy(rng):
    y = np.arange(90) % 3
    X = rng.standard_normal((90, 7, 5))
    X[np.arange(90), y, y] += 2
    return X.astype(np.float32), y


@pytest.mark.parametrize("C", [0.05, 5])
def test_the_objective_never_rises_and_is_that_of_the_weights(noisy, C):
    X, y = noisy
    model = SupportTensorMachine(C=C, tol=0, max_iter=15).fit(X, y)
    for c, history in enumerate(model.objectives_):
        assert (np.diff(history) <= 0).all()
        assert history[-1] < 0.9 * history[0]
        rule = model.u_[c], model.v_[c], model.intercept_[c]
        assert objective(X, np.where(y == c, 1, -1), *rule, C) == pytest.approx(history[-1], 1e-4)


def test_a_planted_rank_one_rule_is_recovered(rng):
    u, v = (alternation.unit(rng.standard_normal(size)) for size in (12, 9))
    X = rng.standard_normal((1600, 12, 9))
    y = u @ X @ v > 0
    model = SupportTensorMachine(max_iter=30).fit(X[:500], y[:500])
    found = np.outer(alternation.unit(model.u_[1]), model.v_[1])
    assert (found * np.outer(u, v)).sum() > 0.99
    assert model.score(X[500:], y[500:]) > 0.95


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_on_rows_it_is_a_linear_svm_against_the_rest(noisy, store, n_classes):
    X, y = noisy[0].reshape(90, -1), noisy[1] % n_classes
    expected = OneVsRestClassifier(SVC(kernel="linear", C=0.1)).fit(X, y).decision_function(X)
    found = SupportTensorMachine(C=0.1).fit(store(X), y).decision_function(store(X))
    assert_allclose(found, expected, atol=3e-3)


def test_the_first_step_is_an_svm_on_sums_with_c_over_the_squared_length_of_v(noisy):
    X, y = noisy[0], noisy[1] == 0
    expected = SVC(kernel="linear", C=0.5 / 5).fit(X.sum(2), y).decision_function(X.sum(2))
    found = SupportTensorMachine(C=0.5, max_iter=0).fit(X, y).decision_function(X)
    assert_allclose(found, expected, atol=5e-3)


def test_it_stops_after_the_first_round_that_gains_little(noisy):
    model = SupportTensorMachine(tol=0.05, max_iter=50).fit(*noisy)
    for history in model.objectives_:
        gains = 1 - history[2::2] / history[:-2:2]
        assert gains[-1] <= 0.05 < gains[:-1].min()
    assert SupportTensorMachine(tol=0, max_iter=1).fit(*noisy).n_iter_ == 2


def test_threads_and_batches_do_not_change_the_result(noisy, monkeypatch):
    with bovw.threads(3):
        together = SupportTensorMachine().fit(*noisy)
    with bovw.threads(1):
        assert_array_equal(SupportTensorMachine().fit(*noisy).u_, together.u_)
    monkeypatch.setattr(alternation, "BATCH_BYTES", 1)
    assert_allclose(SupportTensorMachine().fit(*noisy).u_, together.u_, atol=0.02)


def test_several_labels_are_learned_and_a_constant_one_is_kept(noisy):
    X, y = noisy
    labels = np.column_stack([y == 0, y != 1, y >= 0, y < 0]).astype(int)
    model = SupportTensorMachine().fit(X, labels, label_names=list("abcd"))
    right = (model.predict(X) == labels).mean(axis=0)
    assert right[:2].min() > 0.85
    assert_array_equal(right[2:], 1)


def test_probabilities_are_modest_when_the_labels_are_noise(rng):
    X, y = rng.standard_normal((120, 200)), np.arange(60) % 2
    assert SupportTensorMachine().fit(X[:60], y).predict_proba(X[60:]).max(axis=1).mean() < 0.65


def test_zero_matrices_give_finite_scores():
    model = SupportTensorMachine().fit(np.zeros((5, 3, 2)), [0, 0, 0, 1, 1])
    assert_array_equal(model.predict(np.ones((1, 3, 2))), [0])


def test_bad_input_is_named(noisy):
    X, y = noisy
    with pytest.raises(ValueError, match="4 columns a sample; those in fit had 5"):
        SupportTensorMachine().fit(X, y).predict(X[:, :, :4])
    with pytest.raises(ValueError, match="samples, rows, columns"):
        SupportTensorMachine().fit(X[..., None], y)
    with pytest.raises(ValueError, match="C must be"):
        SupportTensorMachine(C=0).fit(X, y)
    with pytest.raises(MemoryError, match="2,000,000 samples"):
        SupportTensorMachine().fit(np.ones((2_000_000, 1)), np.arange(2_000_000) % 2)


@parametrize_with_checks([SupportTensorMachine()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("shape", [(80, 5, 4), (80, 20)])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_samples_far_from_the_origin_score_as_centred_ones_do(rng, shape, n_classes):
    y = np.arange(80) % n_classes
    # Sixteenths stay exact in float32 after the shift.
    X = (16 * (rng.normal(size=shape) + rng.normal(size=(n_classes, *shape[1:]))[y])).round() / 16
    near, far = (
        bovw.SupportTensorMachine(max_iter=1).fit(X + shift, y).decision_function(X + shift)
        for shift in (0, 10_000)
    )
    np.testing.assert_allclose(far, near, atol=0.05)
