import jax
import numpy as np
import pytest
from scipy import ndimage

from tcoot_jax.ops import flow
from tests.scenes import texture

POINTS = np.reshape(np.meshgrid(*[np.linspace(48, 80, 5, dtype=np.float32)] * 2), (2, -1))


@jax.jit
def follow(before, after):
    return flow.follow(flow.pyramid(before, 4), flow.pyramid(after, 4), POINTS) - POINTS


@pytest.mark.parametrize("shift", [(0.3, -0.6), (9.5, 4.2), (-14, 11)])
def test_it_recovers_small_and_large_shifts(shift):
    image = 128 + 40 * texture(np.random.default_rng(0), (128, 128), 2, 8).astype(np.float32)
    found = follow(image, ndimage.shift(image, shift[::-1], mode="nearest"))
    assert np.median(np.hypot(*(found - np.array(shift)[:, None]))) < 0.1


def test_flat_windows_stay_put():
    assert not follow(np.full((128, 128), 9.0), np.full((128, 128), 200.0)).any()


def test_similarity_is_the_normalised_correlation():
    first, noise = np.random.default_rng(0).uniform(0, 255, (2, 6, 6, 3)).astype(np.float32)
    second = first + noise
    wanted = [np.corrcoef(first[..., n].ravel(), second[..., n].ravel())[0, 1] for n in range(3)]
    np.testing.assert_allclose(flow.similarity(first, second), wanted, atol=1e-4)
