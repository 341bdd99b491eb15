import numpy as np
import pytest

from bovw import Encoder, HardAssignment, SpatialPyramid


@pytest.fixture
def data(tmp_path, rng):
    """A folder of 40 small descriptor files."""
    folder = tmp_path / "data"
    folder.mkdir()
    for index in range(40):
        np.save(folder / f"{index:02}.npy", rng.random((5, 5, 4), np.float32))
    return folder


@pytest.fixture
def make_model(rng):
    def make(**params):
        coder = HardAssignment(rng.random((16, 4), np.float32))
        encoder = Encoder(coder=coder, layout=SpatialPyramid((1, 2)), **params)
        return encoder.fit(rng.random((2, 5, 5, 4)))

    return make


@pytest.fixture
def model(make_model):
    return make_model()


@pytest.fixture
def contents():
    def read(folder):
        files = (path for path in folder.rglob("*") if path.is_file())
        return {path.relative_to(folder): path.read_bytes() for path in files}

    return read
