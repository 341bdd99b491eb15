from pathlib import Path

import pytest

from bench.corpus import Corpus


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, help="a folder of JPEG photographs, such as Caltech101")


@pytest.fixture
def corpus(request):
    folder = request.config.getoption("--data")
    if folder is None:
        pytest.exit("give the benchmarks real images: --data FOLDER", returncode=4)
    return Corpus(folder)
