import numpy as np
import pytest

from tcoot_jax.ops.convolution import winograd


@pytest.mark.parametrize(("rows", "height"), [(14, 3), (9, 3), (3, 3), (15, 5), (11, 4)])
def test_winograds_form_equals_the_sum_over_windows(rows, height):
    random = np.random.default_rng(0)
    images = random.normal(size=(2, rows, 7, 4)).astype(np.float32)
    kernel = random.normal(size=(height, 3, 4, 5)).astype(np.float32)
    windows = np.lib.stride_tricks.sliding_window_view(images, (height, 3), axis=(1, 2))
    wanted = np.einsum("brcihw,hwio->brco", windows, kernel)
    np.testing.assert_allclose(winograd(images, kernel), wanted, atol=2e-4)
