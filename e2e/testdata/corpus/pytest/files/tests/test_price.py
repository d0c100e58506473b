import pytest

from shop.price import discount, total


@pytest.mark.parametrize("prices, want", [([], 0), ([100, 250], 350)])
def test_total(prices, want):
    assert total(prices) == want


def test_no_discount():
    assert discount(200, 0) == 200


def test_discount():
    assert discount(200, 10) == 180
