import jax
import numpy as np
import pytest

import tcoot_jax as tj
from tcoot_jax import ops

BOX = np.float32([40, 40, 20, 20])
choose, adapt = jax.jit(ops.intensity_range), jax.jit(ops.adapt_range)


def scene(seed=0):
    """A target of 7200 counts on a background of 7000, with noise."""
    image = np.random.default_rng(seed).normal(7000, 3, (120, 120))
    image[40:60, 40:60] += 200
    return image.round().astype(np.float32)


def ends_after(frames):
    intensity = choose(scene(), BOX)
    for frame in frames:
        intensity = adapt(intensity, frame, BOX)
    return np.array(intensity[:2])


def test_the_range_holds_the_target_and_its_surroundings():
    np.testing.assert_allclose(ends_after([]), [6800, 7400], atol=30)


@pytest.mark.parametrize("dead", [0, np.nan])
def test_bad_pixels_a_missing_rim_and_distant_heat_are_ignored(dead):
    image = scene()
    image[::5, ::7], image[:, 48], image[:, :35], image[90:] = 65535, dead, dead, 30000
    np.testing.assert_allclose(choose(image, BOX)[:2], ends_after([]), atol=5)


def test_a_target_of_one_pixel_is_no_bad_pixel():
    image = scene()
    image[100, 100] = 7500
    assert choose(image, np.float32([100, 100, 1, 1])).high > 7500


def test_a_thin_target_is_not_clipped():
    image = scene()
    image[50, 42:58] = 7700
    assert choose(image, BOX).high > 7700


def test_the_range_is_steady_in_noise():
    np.testing.assert_allclose(ends_after(map(scene, range(1, 200))), ends_after([]), atol=8)


def test_a_step_is_followed_at_once_even_across_empty_frames():
    gaps = [np.full((120, 120), level, np.float32) for level in (np.nan, 0, np.nan)]
    for frames in ([scene(1) - 900], [*gaps, scene(1) - 900]):
        np.testing.assert_allclose(ends_after(frames), ends_after([]) - 900, atol=5)


def test_a_drift_of_under_a_count_a_frame_is_followed():
    noise = np.random.default_rng(1).random((120, 120), np.float32)
    frames = (np.floor(scene() + noise + 0.4 * number) for number in range(1, 101))
    np.testing.assert_allclose(ends_after(frames), ends_after([]) + 40, atol=12)


def test_a_fire_next_to_the_target_moves_the_range_slowly():
    image = scene()
    image[:, 65:] = 60000
    np.testing.assert_allclose(ends_after([image] * 10), ends_after([]), atol=35)


def test_a_target_that_warms_stays_in_range():
    frames = (7000 + (scene() - 7000) * np.float32(1 + number / 200) for number in range(401))
    assert ends_after(frames)[1] > 7600


def test_eight_bits_and_given_limits_are_fixed():
    limited = tj.Frame(scene(), np.array([120, 120]), np.zeros(2, int), np.array([5.0, 9.0]))
    for frame, wanted in ((scene().astype(np.uint8), (0, 255)), (limited, (5, 9))):
        assert adapt(choose(frame, BOX), frame, BOX) == (*wanted, None, None)
