import pytest
from sklearn.utils.estimator_checks import check_estimator

import bovw

STAGES = [
    bovw.KMeans(2),
    bovw.HierarchicalKMeans(2, 1),
    bovw.NearestWords(),
    bovw.HardAssignment(2),
    bovw.SoftAssignment(2),
    bovw.LcSA(2, n_neighbors=2),
    bovw.LLC(2, n_neighbors=2),
    bovw.SparseCoding(2),
    bovw.PCA(1),
    bovw.UnitLength(),
]


@pytest.mark.parametrize("stage", STAGES, ids=lambda stage: type(stage).__name__)
def test_stages_on_arrays_pass_scikit_learns_checks(stage):
    results = check_estimator(stage, on_skip=None, on_fail=None)
    assert len(results) > 30
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
