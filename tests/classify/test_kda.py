import pickle

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.datasets import load_digits
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import balanced_accuracy_score, brier_score_loss
from sklearn.utils.estimator_checks import check_estimator

import bovw
from bovw import KDA
from bovw.classify.ridge import solve_ridge
from bovw.reference import classify as reference


def clouds(rng, sizes, dim=200, spread=1.0):
    """Unit rows around a centre per class, with the large shared part that signatures have."""
    centres = np.random.default_rng(7).normal(size=(len(sizes), dim)) * spread
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = np.abs(4 + centres[y] + rng.normal(size=(len(y), dim)))
    return (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(np.float32), y


def tagged(rng, n):
    Y = (rng.random((n, 4)) < [0.5, 0.3, 0.2, 0.1]).astype(int)
    return 1 + Y @ rng.normal(size=(4, 30)) * 0.3 + rng.normal(size=(n, 30)), Y


@pytest.mark.parametrize("kernel", ["linear", "chi2_rbf", "precomputed"])
def test_passes_scikit_learns_checks(kernel):
    # This one check gives every classifier the same signed (80, 2) array, whatever its tags say.
    excused = {} if kernel == "linear" else {"check_decision_proba_consistency": "invalid input"}
    check_estimator(KDA(kernel=kernel), expected_failed_checks=excused, on_skip=None)


@pytest.mark.parametrize(("n", "n_groups"), [(40, 40), (40, 13), (600, 4)])
def test_closed_form_leave_out_equals_refitting(rng, n, n_groups):
    X = rng.random((n, 30))
    kernel = bovw.kernels.linear(X)
    responses = rng.normal(size=(n, 3))
    responses -= responses.mean(axis=0)
    groups = rng.permutation(n) % n_groups
    coef, held_out = solve_ridge(kernel, responses, 0.3, groups)
    exact = kernel.astype(float)
    np.testing.assert_allclose(
        held_out, reference.leave_out(exact, responses, 0.3, groups), atol=1e-8
    )
    np.testing.assert_allclose(exact @ coef + 0.3 * coef, responses, atol=1e-8)


def rules_followed(X, y, new, kernel, delta):
    """The names of the reference's rules whose scores are KDA's, but for scale and shift."""
    function = getattr(bovw.kernels, kernel)
    rules = reference.kda_nearness(function(X).astype(float), y, delta, function(new, X))
    scores = KDA(kernel, delta=delta).fit(X, y).decision_function(new)

    def shape(values):
        values = values - values.mean(axis=1, keepdims=True)
        return values / values.std()

    return [name for name in rules if np.abs(shape(scores) - shape(rules[name])).max() < 2e-3]


@pytest.mark.parametrize("kernel", ["linear", "chi2_rbf", "intersection"])
def test_scores_are_nearness_to_the_class_means_of_the_reference(rng, kernel):
    X, y = clouds(rng, [4, 25, 9, 12], spread=0.3)
    new, _ = clouds(rng, [5] * 4, spread=0.3)
    assert len(rules_followed(X, y, new, kernel, 0.05)) == 1


@pytest.mark.parametrize(
    ("places", "rule"),
    [
        ([[0, 0], [4, 0], [12, 0]], "distance"),  # two lie the same way from the centre
        (np.diag([8, 8, 8, 2, 2, 2]), "angle"),  # some are faint, and all vary in strength
    ],
)
def test_leave_one_out_chooses_between_distance_and_angle(rng, places, rule):
    y = np.repeat(np.arange(len(places)), 25)
    X = np.array(places, float)[y] * (rng.uniform(0.1, 1, (len(y), 1)) if rule == "angle" else 1)
    X += 0.2 * rng.normal(size=X.shape) - X.mean(axis=0)
    assert rules_followed(X, y, X[::7], "linear", 100) == [rule]


def test_a_lone_sample_keeps_its_class_between_two_others():
    rng, places = np.random.default_rng(24), np.array([[0, 0], [12, 0], [4, 0]])
    y = np.repeat([0, 1, 2], [20, 20, 1])
    model = KDA().fit(places[y] + 0.5 * rng.normal(size=(41, 2)), y)
    assert np.mean(model.predict(places[2] + 0.5 * rng.normal(size=(100, 2))) == 2) > 0.8


def test_labels_rank_as_kernel_ridge_regression_on_centred_labels(rng):
    X, Y = tagged(rng, 160)
    model = KDA(delta=50.0).fit(X[:120], Y[:120], label_names=list("abcd"))
    ridge = KernelRidge(alpha=50.0).fit(X[:120], Y[:120] - Y[:120].mean(axis=0)).predict(X[120:])
    scores = model.decision_function(X[120:])
    np.testing.assert_allclose(scores + model.thresholds_, ridge, atol=1e-4)
    np.testing.assert_array_equal(scores.argsort(axis=0), ridge.argsort(axis=0))
    np.testing.assert_array_equal(model.predict(X[120:]), model.predict_proba(X[120:]) > 0.5)
    assert list(model.classes_) == list("abcd")


def test_label_probabilities_are_calibrated_and_constant_labels_stay_constant(rng):
    X, Y = tagged(rng, 1500)
    Y = np.column_stack([Y, np.zeros(len(Y), int), np.ones(len(Y), int)])
    model = KDA().fit(X[:300], Y[:300])
    probabilities = model.predict_proba(X[300:])
    np.testing.assert_allclose(probabilities.mean(axis=0), Y[300:].mean(axis=0), atol=0.06)
    for label in range(4):
        truth = Y[300:, label]
        assert brier_score_loss(truth, probabilities[:, label]) < truth.var()
    np.testing.assert_array_equal(model.predict(X[300:])[:, 4:], Y[300:, 4:])


def test_class_probabilities_are_calibrated_and_agree_with_predict(rng):
    X, y = clouds(rng, [40] * 5, spread=0.17)
    new, truth = clouds(rng, [300] * 5, spread=0.17)
    model = KDA().fit(X, y)
    probabilities, predicted = model.predict_proba(new), model.predict(new)
    accuracy = np.mean(predicted == truth)
    assert 0.5 < accuracy < 0.9
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.07)
    np.testing.assert_array_equal(probabilities.argmax(axis=1), predicted)
    np.testing.assert_allclose(
        probabilities, softmax(model.decision_function(new), axis=1), atol=1e-6
    )


@pytest.mark.parametrize("delta", ["auto", 1e-3])
def test_small_classes_are_found_beside_a_large_one(rng, delta):
    X, y = clouds(rng, [200, 8, 8, 30], dim=1000, spread=0.22)
    new, truth = clouds(rng, [100] * 4, dim=1000, spread=0.22)
    assert balanced_accuracy_score(truth, KDA(delta=delta).fit(X, y).predict(new)) > 0.9


def test_the_chosen_delta_is_about_as_good_as_the_best():
    X, y = load_digits(return_X_y=True)
    X = np.hstack([X, np.random.default_rng(0).normal(size=(len(X), 200)) * 4])
    accuracies = [
        KDA(delta=delta).fit(X[:250], y[:250]).score(X[250:], y[250:])
        for delta in ["auto", 1e1, 1e3, 1e4, 1e5, 1e7]
    ]
    assert accuracies[0] > max(accuracies) - 0.015
    assert accuracies[0] > min(accuracies) + 0.2


@pytest.mark.parametrize("noise", [0, 0.002])
def test_a_twin_does_not_vouch_for_its_label(rng, noise):
    X, _ = clouds(rng, [120])
    y = rng.integers(3, size=120)
    twins = np.vstack([X, X + noise * rng.random(X.shape)])
    groups = np.tile(np.arange(120), 2) if noise else None
    model = KDA().fit(twins, np.tile(y, 2), groups)
    assert model.predict_proba(clouds(rng, [200])[0]).max(axis=1).mean() < 0.5


@pytest.mark.parametrize("sizes", [[1, 10, 10], [1, 1, 1], [2, 2]])
@pytest.mark.parametrize("copies", [1, 2])
def test_fits_with_duplicates_and_with_one_image_in_a_class(rng, sizes, copies):
    X, y = clouds(rng, sizes)
    new, truth = clouds(rng, [10] * len(sizes))
    model = KDA().fit(np.tile(X, (copies, 1)), np.tile(y, copies))
    assert model.score(X, y) == 1
    assert model.score(new, truth) > 0.9


def test_blank_signatures_give_even_probabilities():
    model = KDA().fit(np.zeros((6, 4)), [0, 1, 2] * 2)
    np.testing.assert_allclose(model.predict_proba(np.zeros((1, 4))), 1 / 3, atol=1e-6)


@pytest.mark.parametrize("kernel", ["linear", "chi2_rbf"])
def test_dense_sparse_and_precomputed_agree(rng, kernel):
    X, y = clouds(rng, [15] * 3, spread=0.3)
    X[np.median(X) > X] = 0
    function = getattr(bovw.kernels, kernel)
    dense = KDA(kernel).fit(X[::2], y[::2]).decision_function(X)
    csr = KDA(kernel).fit(sparse.csr_array(X[::2]), y[::2]).decision_function(sparse.csr_array(X))
    given = KDA("precomputed").fit(function(X[::2]), y[::2]).decision_function(function(X, X[::2]))
    np.testing.assert_allclose(csr, dense, atol=2e-3)
    np.testing.assert_allclose(given, dense, atol=2e-3)


def test_a_linear_model_holds_weights_and_no_signatures(rng):
    X, y = clouds(rng, [100] * 3)
    model = KDA("intersection").fit(X, y).set_params(kernel="linear").fit(X, y)
    assert model.coef_.shape == (3, 200)
    assert len(pickle.dumps(model)) < X.nbytes / 20


def test_any_number_of_threads_gives_the_same_bytes(rng):
    X, y = clouds(rng, [300] * 3, spread=0.1)
    models = []
    for n in (1, 3):
        with bovw.threads(n):
            models.append(pickle.dumps(KDA().fit(X, y)))
    assert models[0] == models[1]


@pytest.mark.parametrize(
    ("model", "X", "y", "message"),
    [
        (KDA(), np.eye(3), ["a"] * 3, "only one class, 'a'"),
        (KDA(), np.eye(3), [0, 1], "3 samples"),
        (KDA(), np.eye(3), 2 * np.eye(3), "only 0 and 1"),
        (KDA(), np.zeros((0, 3)), [], "0 sample"),
        (KDA("chi2"), np.eye(2), [0, 1], "did you mean 'chi2_rbf'"),
        (KDA(delta=0), np.eye(2), [0, 1], "delta.* a number above 0"),
        (KDA("chi2_rbf"), -np.eye(2), [0, 1], "Negative values"),
        (KDA("precomputed"), np.eye(2, 3), [0, 1], "square"),
        (KDA("precomputed", 0.1), -np.eye(2), [0, 1], "not positive definite"),
    ],
)
def test_bad_input_is_named(model, X, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


def test_a_kernel_that_cannot_fit_is_refused():
    with pytest.raises(MemoryError, match=r"1,000,000 samples would take 12\.0 TB"):
        KDA(solver="dual").fit(np.ones((10**6, 1), np.float32), np.arange(10**6) % 2)


def test_classes_whose_rows_nearly_cancel_are_not_swapped():
    # As Fisher vectors do, when the mixture was fitted to the same few images.
    X, y = np.kron(np.eye(2), np.eye(6) - 0.9 / 6), np.repeat([0, 1], 6)
    class_directions = np.kron(np.eye(2), np.ones(6))
    assert bovw.KDA(kernel="linear").fit(X, y).predict(class_directions).tolist() == [0, 1]
