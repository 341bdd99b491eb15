from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from bovw.io.images import Flipped
from bovw.io.inputs import as_items, is_descriptor_file, name_of, read_descriptors


def test_descriptor_files_of_every_form(tmp_path, rng):
    values, positions = rng.random((6, 4), np.float32), rng.random((6, 2), np.float32)
    np.save(tmp_path / "plain.npy", np.asfortranarray(values, np.float64))
    np.save(tmp_path / "grid.npy", values.reshape(2, 3, 4))
    np.savez_compressed(tmp_path / "one.npz", values)
    np.savez(tmp_path / "full.npz", descriptors=values, positions=positions, angles=np.ones(6))
    for path in tmp_path.iterdir():
        assert is_descriptor_file(path)
        np.testing.assert_array_equal(read_descriptors(path).descriptors, values)
    np.testing.assert_allclose(read_descriptors(tmp_path / "grid.npy").positions[1], [0.5, 0.25])
    full = read_descriptors(tmp_path / "full.npz")
    np.testing.assert_array_equal(full.positions, positions)
    assert full.angles.tolist() == [1] * 6


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda file: None, "No data"),
        (lambda file: file.write(b"some text"), "not a NumPy array"),
        (lambda file: file.write(b"PK\x03\x04 cut"), "zip"),
        (lambda file: np.save(file, np.array([{}])), "not a NumPy array"),
        (lambda file: np.save(file, np.zeros(3)), r"\(n, D\)"),
        (lambda file: np.save(file, np.full((2, 2), np.nan)), "NaN"),
        (lambda file: (np.save(file, np.zeros((99, 9))), file.truncate(300)), "size"),
        (lambda file: np.savez(file, a=[[1]], b=[[2]]), "'descriptors'; found a, b"),
    ],
)
def test_a_bad_descriptor_file_is_named(tmp_path, write, cause):
    with (tmp_path / "bad.npy").open("wb") as file:
        write(file)
    with pytest.raises(ValueError, match=rf"bad\.npy: .*{cause}"):
        read_descriptors(tmp_path / "bad.npy")


def test_batches():
    names = ["a.jpg", "b.jpg"]
    for batch in (tuple(names), iter(names), np.array(names), np.array(names, object)[:, None]):
        assert list(as_items(batch)) == names
    stack = np.zeros((2, 5, 3))
    assert as_items(stack) is stack


@pytest.mark.parametrize("X", ["a.jpg", Path(), Image.new("L", (2, 2)), np.zeros((4, 4)), None, {}])
def test_what_is_no_batch_is_refused(X):
    with pytest.raises(ValueError, match="expected a"):
        as_items(X)


def test_names():
    assert name_of(Flipped(Path("a.jpg")), 3) == "a.jpg (flipped)"
    assert name_of(np.zeros((2, 2)), 3) == "input 3"
