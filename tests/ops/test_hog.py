import itertools
import math

import numpy as np
import pytest

from tcoot_jax.ops import fhog


def slow_fhog(image, cell):
    """Dollár's fHOG, one pixel and one cell at a time."""
    height, width, _ = image.shape
    rows, columns = height // cell, width // cell
    down, across = np.gradient(image, axis=(0, 1))
    signed = np.zeros((18, rows, columns))
    for y, x in np.ndindex(rows * cell, columns * cell):
        channel = np.argmax(across[y, x] ** 2 + down[y, x] ** 2)
        gx, gy = across[y, x, channel], down[y, x, channel]
        orientation = math.floor(18 * (math.atan2(gy, gx) % math.tau) / math.tau + 0.5) % 18
        for i, j in np.ndindex(rows, columns):
            weight = max(0, 1 - abs((y + 0.5) / cell - 0.5 - i))
            weight *= max(0, 1 - abs((x + 0.5) / cell - 0.5 - j))
            signed[orientation, i, j] += weight * math.hypot(gx, gy) / cell**2
    signed[:, [0, -1]] *= 8 / 7
    signed[:, :, [0, -1]] *= 8 / 7
    unsigned = signed[:9] + signed[9:]
    energy = (unsigned**2).sum(axis=0)

    features = np.zeros((31, rows, columns))
    blocks = enumerate([(0, 0), (-1, 0), (0, -1), (-1, -1)])
    for (i, j), (k, (up, left)) in itertools.product(np.ndindex(rows, columns), blocks):
        a, b = np.clip(i + up, 0, rows - 2), np.clip(j + left, 0, columns - 2)
        norm = (energy[a : a + 2, b : b + 2].sum() + 1e-4 / (4 * cell**4)) ** -0.5
        clipped = np.minimum(signed[:, i, j] * norm, 0.2)
        features[:18, i, j] += clipped / 2
        features[18:27, i, j] += np.minimum(unsigned[:, i, j] * norm, 0.2) / 2
        features[27 + k, i, j] = 0.2357 * clipped.sum()
    return features


@pytest.mark.parametrize(
    ("shape", "cell"),
    [((16, 24, 1), 4), ((20, 12, 3), 4), ((6, 7, 3), 1), ((9, 12, 1), 3), ((18, 15, 1), 4)],
)
def test_matches_the_slow_reference(shape, cell):
    image = np.random.default_rng(0).uniform(0, 255, shape)
    np.testing.assert_allclose(fhog(image, cell), slow_fhog(image, cell), atol=1e-5)


@pytest.mark.parametrize(
    ("degrees", "orientation"), [(0, 0), (40, 2), (90, 5), (180, 9), (270, 14), (355, 0)]
)
def test_a_ramp_saturates_one_orientation(degrees, orientation):
    y, x = np.indices((16, 16))
    slope = np.round([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))], 6)
    wanted = np.zeros(31)
    wanted[[orientation, 18 + orientation % 9]] = 4 * 0.2 / 2
    wanted[27:] = 0.2357 * 0.2
    np.testing.assert_allclose(
        fhog((slope[0] * x + slope[1] * y)[..., None])[:, 1, 2], wanted, atol=1e-6
    )


def test_a_flat_patch_has_no_features():
    assert not fhog(np.random.default_rng(0).normal(77, 2e-5, (8, 8, 3))).any()
