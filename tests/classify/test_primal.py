import logging

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import bovw
from bovw import KDA
from bovw.classify import kda, primal
from bovw.classify.expansion import feature_map
from bovw.classify.folds import one_in
from bovw.classify.targets import as_targets
from bovw.reference import classify as reference


def signatures(n, dim, n_classes=4, seed=0, contrast=0.25):
    """Non-negative unit rows, half zeros, whose columns differ much in size."""
    rng = np.random.default_rng(seed)
    labels = np.arange(n) % n_classes
    centres = np.random.default_rng(dim).normal(size=(n_classes, dim))
    X = np.maximum(contrast * centres[labels] + rng.normal(size=(n, dim)), 0)
    X /= np.sqrt(np.arange(1, dim + 1))
    return (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(np.float32), labels


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("n", "dim"), [(1100, 60), (90, 700)])
def test_weights_are_those_of_the_dual_solution(layout, n, dim):
    X, labels = signatures(n, dim)
    tags = np.column_stack([labels < 2, labels % 2, labels == 3, labels < 2, labels < 0])
    new = signatures(50, dim, seed=1)[0]
    model = KDA(delta=0.05, solver="primal").fit(layout(X), tags.astype(int))
    expected = reference.regress(X @ X.T.astype(float), tags, 0.05, new @ X.T)
    values = model.decision_function(layout(new)) + model.thresholds_
    np.testing.assert_allclose(values, expected, atol=2e-3)


def test_classes_and_probabilities_follow_the_dual_solution():
    (X, y), (new, truth) = signatures(1200, 80), signatures(1000, 80, seed=1)
    dual, other = (KDA(solver=solver).fit(X, y) for solver in ("dual", "primal"))
    assert 0.6 < dual.score(new, truth) < 0.95
    assert np.mean(other.predict(new) == dual.predict(new)) > 0.93
    assert other.score(new, truth) == pytest.approx(dual.score(new, truth), abs=0.02)
    confidence = other.predict_proba(new).max(axis=1).mean()
    assert confidence == pytest.approx(other.score(new, truth), abs=0.06)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("copies_differ", [False, True])
def test_copies_and_groups_are_held_out_together(layout, copies_differ):
    X, y = signatures(300, 400, contrast=0)
    copies = X * np.float32(1.001 if copies_differ else 1)
    groups = np.tile(np.arange(300), 2) if copies_differ else None
    model = KDA(solver="primal").fit(layout(np.vstack([X, copies])), np.tile(y, 2), groups)
    new = signatures(200, 400, contrast=0, seed=1)[0]
    assert model.predict_proba(new).max(axis=1).mean() < 0.4


def test_every_class_is_held_out_in_proportion_and_keeps_a_group():
    labels = np.repeat([0, 1, 2], [100, 4, 2])
    held = one_in(5, as_targets(labels, 106), np.arange(106) // 2)
    assert np.bincount(labels, held).tolist() == [20, 2, 0]
    np.testing.assert_array_equal(held[::2], held[1::2])


@pytest.mark.parametrize("sizes", [(1, 1), (1, 40, 40), (2, 2, 2), (300, 12)])
@pytest.mark.parametrize("one_group", [False, True])
def test_small_and_unequal_classes_are_still_predicted(sizes, one_group, rng):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = np.eye(8)[y] + 0.05 * rng.random((len(y), 8))
    model = KDA(solver="primal").fit(X, y, np.zeros(len(y)) if one_group else None)
    np.testing.assert_array_equal(model.predict(np.eye(8)[: len(sizes)]), np.arange(len(sizes)))


def test_signatures_without_information_give_even_odds():
    model = KDA("chi2_rbf", solver="primal").fit(sparse.csr_array((40, 5)), np.arange(40) % 2)
    np.testing.assert_allclose(model.predict_proba(np.ones((1, 5))), 0.5)


def test_bytes_do_not_depend_on_threads():
    X, y = signatures(2100, 30)
    found = []
    for n in (1, 3, 8):
        with bovw.threads(n):
            found.append(KDA(solver="primal").fit(X, y).coef_.tobytes())
    assert len(set(found)) == 1


def test_the_feature_map_gives_the_additive_kernel_and_ignores_stored_zeros():
    X = signatures(20, 50)[0]
    mapped = feature_map(X, "chi2_rbf", 2.0)
    lengths = X.sum(axis=1)
    additive = (lengths[:, None] + lengths - bovw.kernels.chi2_distances(X)) / 2
    # Three features an entry give k(x, x) = (1/2 + sech(π/2)) x, a tenth short of x.
    np.testing.assert_allclose(mapped @ mapped.T, 4 * additive, rtol=0.102)
    stored = sparse.csr_array(X + 1)
    stored.data[:] = X.ravel()
    np.testing.assert_allclose(feature_map(stored, "chi2_rbf", 2.0).toarray(), mapped, atol=1e-6)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_chi_squared_learns_about_as_well_by_its_map(layout):
    (X, y), (new, truth) = signatures(700, 80), signatures(800, 80, seed=1)
    exact = KDA("chi2_rbf").fit(X, y).score(new, truth)
    model = KDA("chi2_rbf", solver="primal").fit(layout(X), y)
    assert model.score(layout(new), truth) > exact - 0.03


def test_the_solver_is_chosen_by_size_and_memory_and_logged(monkeypatch, caplog):
    X, y = signatures(60, 10)
    caplog.set_level(logging.INFO)
    assert KDA().fit(X, y).solver_ == "dual"
    assert not caplog.text
    with monkeypatch.context() as patch:
        patch.setattr(kda, "available_memory", lambda: 1000)
        assert KDA().fit(X, y).solver_ == "primal"
    monkeypatch.setattr(kda, "KERNEL_LIMIT", 59)
    assert KDA("chi2_rbf").fit(X, y).solver_ == "primal"
    assert "60 signatures are too many for a kernel matrix" in caplog.messages[-1]
    assert "feature map" in caplog.messages[-1]
    assert KDA("intersection").fit(X, y).solver_ == "dual"
    with pytest.raises(ValueError, match="not intersection"):
        KDA("intersection", solver="primal").fit(X, y)


def test_an_unsettled_solve_is_reported(monkeypatch):
    monkeypatch.setattr(primal, "MAX_PASSES", 2)
    with pytest.warns(ConvergenceWarning, match="not settled"):
        KDA(delta=0.01, solver="primal").fit(*signatures(200, 60))


def test_a_model_does_not_change_with_its_training_array():
    X, y = signatures(40, 10)
    new, model = X.copy(), KDA("chi2_rbf").fit(X, y)
    before = model.decision_function(new)
    X[:] = 0
    np.testing.assert_array_equal(model.decision_function(new), before)
