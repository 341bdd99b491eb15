import pytest

from bovw.catalog import CLASSES, find_class


@pytest.mark.parametrize("name", CLASSES)
def test_every_listed_name_is_an_estimator_of_that_name(name):
    assert find_class(name).__name__ == name


def test_an_unknown_name_gets_the_nearest_one():
    with pytest.raises(ValueError, match="did you mean 'DenseSIFT'"):
        find_class("densesift")
