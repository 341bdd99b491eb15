import json

import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import cosine_similarity

from bovw import SignatureStore
from bovw.io.datasets import find_inputs


def dense(signatures):
    return signatures.toarray() if sparse.issparse(signatures) else signatures


@pytest.mark.parametrize("output", ["dense", "csr"])
def test_a_store_holds_the_models_signatures(tmp_path, data, make_model, output):
    model, paths = make_model(output=output), find_inputs(data)
    store = SignatureStore.encode(model, data, tmp_path / "store", chunk_size=8)
    expected = dense(model.transform(paths))
    assert (store.paths, store.shape, store.layout) == (paths, expected.shape, output)
    np.testing.assert_array_equal(dense(store.read()), expected)
    chunks = list(store.chunks())
    assert 5 <= len(chunks) <= 10
    for rows, chunk_paths, signatures in chunks:
        assert chunk_paths == paths[rows]
        np.testing.assert_array_equal(dense(signatures), expected[rows])
    for chunk, (n_rows, read) in zip(chunks, store.readers(), strict=True):
        assert n_rows == len(chunk.paths)
        np.testing.assert_array_equal(dense(read()), expected[chunk.rows])


def test_a_store_opens_with_numpy_alone(tmp_path, data, model):
    folder = tmp_path / "store"
    SignatureStore.encode(model, data, folder, chunk_size=8)
    manifest = json.loads((folder / "manifest.json").read_text())
    stems = [f"{folder}/chunks/{chunk['name']}" for chunk in manifest["chunks"]]
    assert manifest["version"] == 1
    np.testing.assert_array_equal(
        np.vstack([np.load(f"{stem}.npy") for stem in stems]), model.transform(find_inputs(data))
    )


@pytest.mark.parametrize("params", [{}, {"output": "csr", "normalize": False}])
@pytest.mark.parametrize("top", [1, 13, 1000])
def test_search_equals_brute_force(tmp_path, data, make_model, rng, params, top):
    model, paths = make_model(**params), find_inputs(data)
    SignatureStore.encode(model, data, tmp_path / "store", chunk_size=8)
    queries = [paths[17], *rng.random((3, 5, 5, 4))]
    found = SignatureStore(tmp_path / "store").search(queries, top)
    cosines = cosine_similarity(
        *(dense(model.transform(X)).astype(float) for X in (queries, paths))
    )
    np.testing.assert_allclose(found.similarities, -np.sort(-cosines)[:, :top], atol=1e-6)
    np.testing.assert_allclose(found.similarities, np.take_along_axis(cosines, found.rows, 1), 1e-5)
    assert found.paths == [[paths[row] for row in rows] for rows in found.rows]
    assert found.paths[0][0] == paths[17]


def test_ties_go_to_the_earlier_row_and_a_blank_matches_nothing(tmp_path, data, model):
    first, second = find_inputs(data)[:2]
    np.save(blank := data / "blank.npy", np.zeros((5, 5, 4)))
    with pytest.warns(UserWarning, match=r"blank\.npy"):
        store = SignatureStore.encode(
            model, [blank, first, second, first, first], tmp_path / "store", chunk_size=1
        )
    found = store.search([first])
    assert found.rows.tolist() == [[1, 3, 4, 2, 0]]
    assert found.similarities[0, -1] == 0


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 2}, "newer bovw"),
        ({"shape": [41, 80]}, "damaged"),
        ({"chunks": [{"name": "../../data/00", "rows": 40}]}, "damaged"),
        ({"complete": False}, "unfinished"),
    ],
)
def test_a_manifest_that_cannot_be_trusted_is_refused(tmp_path, data, model, change, cause):
    path = SignatureStore.encode(model, data, tmp_path / "store").path / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ValueError, match=cause):
        SignatureStore(path.parent)
