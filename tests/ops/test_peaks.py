import numpy as np
import pytest

from tcoot_jax.ops.peaks import dispersion, peak_offset, refined_peak_offset

BY_HAND = np.array([[4.0, 1, 0], [2, 1, -5], [0, 0, 2]])


def test_dispersion_by_hand():
    assert dispersion(BY_HAND) == pytest.approx((1 * 1 + 4 * 2) / 10)
    assert dispersion(BY_HAND, "sum") == pytest.approx((1 + 2 + 2 * 1 + 4 * 2) / 10)
    assert dispersion(BY_HAND, "euclidean") == pytest.approx((1 + 2 + 2**0.5 + 2 * 8**0.5) / 10)


@pytest.mark.parametrize("seed", range(5))
def test_dispersion_matches_the_equation(seed):
    response = np.random.default_rng(seed).random((9, 13))
    row, column = np.unravel_index(response.argmax(), response.shape)
    total = sum(abs(i - row) * abs(j - column) * f for (i, j), f in np.ndenumerate(response))
    assert dispersion(response) == pytest.approx(total / response.sum(), rel=1e-5)


def test_a_flat_map_peaks_in_the_middle():
    assert peak_offset(np.ones((75, 75))).tolist() == [0, 0]
    assert dispersion(np.ones((75, 75))) == pytest.approx((37 * 38 / 75) ** 2)


def test_nothing_positive_is_infinitely_dispersed():
    assert dispersion(-np.ones((5, 5))) == np.inf


def test_a_parabola_is_located_between_elements():
    y, x = np.indices((7, 9))
    np.testing.assert_allclose(
        refined_peak_offset(-((x - 5.3) ** 2) - (y - 1.8) ** 2), [1.3, -1.2], atol=1e-5
    )
