import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC, LinearSVC

from bovw.classify.calibrated import CalibratedClassifier


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("classifier", [LinearSVC(C=0.01), SVC(break_ties=True), GaussianNB()])
def test_labels_are_the_classifiers_own_and_probabilities_match_its_accuracy(classifier, n_classes):
    X, y = make_blobs(1500, 10, centers=n_classes, cluster_std=12, random_state=0)
    model = CalibratedClassifier(classifier, random_state=0).fit(X[:300], y[:300])
    predicted, probabilities = model.predict(X[300:]), model.predict_proba(X[300:])
    np.testing.assert_array_equal(predicted, classifier.fit(X[:300], y[:300]).predict(X[300:]))
    np.testing.assert_array_equal(predicted, probabilities.argmax(axis=1))
    assert probabilities.max(axis=1).mean() == pytest.approx(
        np.mean(predicted == y[300:]), abs=0.06
    )


def test_each_label_gets_a_classifier_and_constant_labels_need_none(rng):
    X = rng.normal(size=(200, 3))
    Y = np.column_stack([X[:, 0] > 0, X[:, 1] > 0.5, np.zeros(200), np.ones(200)]).astype(int)
    model = CalibratedClassifier(SVC(kernel="precomputed"), 0).fit(X[:99] @ X[:99].T, Y[:99])
    assert (model.predict(X[99:] @ X[:99].T) == Y[99:]).mean(axis=0).min() > 0.9


@pytest.mark.parametrize("y", [[0, 1, 2], [0, 1, 1, 1], [0, 1, 1, 1, 2, 2, 2]])
def test_classes_too_small_to_cross_validate_still_fit(y):
    X = np.eye(3)[y]
    assert CalibratedClassifier(LinearSVC(), 0).fit(X, y).predict(X).tolist() == y


@pytest.mark.parametrize("names", [(1, 2, 3), ("Cat", "dog", "eel")])
def test_class_weights_go_to_the_classes_that_they_name(names):
    X, y = make_blobs(150, centers=3, cluster_std=8, random_state=0)
    y, classifier = np.array(names)[y], SVC(class_weight={names[0]: 9})
    predicted = CalibratedClassifier(classifier, 0).fit(X, y).predict(X)
    assert np.mean(predicted == names[0]) > 0.6
    np.testing.assert_array_equal(predicted, classifier.fit(X, y).predict(X))


def test_a_weight_for_no_class_is_refused():
    with pytest.raises(ValueError, match=r"class_weight has 'cta'.*did you mean 'cat'"):
        CalibratedClassifier(SVC(class_weight={"cta": 9})).fit(np.eye(2), ["cat", "dog"])
