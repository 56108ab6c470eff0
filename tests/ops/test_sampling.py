import jax
import numpy as np
import pytest
from scipy import ndimage

import tcoot_jax as tj
from tcoot_jax import ops

RANDOM = np.random.default_rng(0)
IMAGE = RANDOM.integers(0, 256, (20, 30, 3), np.uint8)


def test_pixel_centres_are_at_halves():
    assert (ops.sample(IMAGE, np.array(4.5), np.array(2.5)) == IMAGE[2, 4]).all()
    assert (ops.crop(IMAGE, np.array([10, 9]), np.array([8, 8]), 8) == IMAGE[5:13, 6:14]).all()


def test_matches_scipy_inside_and_beyond_the_image():
    x, y = RANDOM.integers(-320, 2500, (2, 200)) / 64
    wanted = ndimage.map_coordinates(
        IMAGE[..., 1] * 1.0, [y - 0.5, x - 0.5], order=1, mode="nearest"
    )
    np.testing.assert_allclose(ops.sample(IMAGE, x, y)[:, 1], wanted, atol=1e-3)


def test_coordinates_of_different_ranks_broadcast():
    found = ops.sample(IMAGE, np.arange(3) + 0.5, np.array(1.5))
    assert (found == IMAGE[1, :3]).all()


def test_nearest_reads_the_pixel_that_holds_the_point():
    x, y, band = np.array([4.99, -3, 99]), np.array(2.01), ops.Intensity(0.0, 510.0)
    for image in (IMAGE, IMAGE.astype(np.uint16)):
        assert (ops.sample(image, x, y, band, only=1) == IMAGE[2, [4, 0, -1], 1:2] / 2).all()


def test_packed_colours_are_those_that_an_accelerator_reads(monkeypatch):
    x, y = np.random.default_rng(1).uniform(-2, 33, (2, 300))
    packed = ops.sample(IMAGE, x, y)
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    np.testing.assert_array_equal(packed, ops.sample(IMAGE, x, y))


def test_fill_replaces_what_is_outside():
    found = ops.sample(IMAGE, np.array([-1, 0.5]), np.array([0.5, 0.5]), fill=np.array([1, 2, 3]))
    assert found.tolist() == [[1, 2, 3], IMAGE[0, 0].tolist()]


def test_a_region_reads_like_the_whole_image():
    region = tj.Frame(IMAGE[4:16, 10:25], np.array([30, 20]), np.array([10, 4]))
    arguments = np.array([17.3, 10.1]), np.array([9.0, 7.0]), 12
    assert (ops.crop(region, *arguments) == ops.crop(IMAGE, *arguments)).all()


def test_stacked_frames_keep_their_sizes():
    batch = tj.stack_frames([IMAGE, IMAGE[:5, :7]])
    assert batch.size.tolist() == [[30, 20], [7, 5]]
    small = tj.Frame(*(leaf[1] for leaf in batch[:3]))
    assert (ops.sample(small, np.array(25.0), np.array(15.0)) == IMAGE[4, 6]).all()
    with pytest.raises(tj.InputError, match="same type"):
        tj.stack_frames([IMAGE, IMAGE[..., 0]])


def test_the_range_maps_and_clips():
    image = np.array([[6000, 7000, 7500, 9000]], np.uint16).repeat(2, axis=1)
    found = ops.sample(image, 2 * np.arange(4) + 0.5, np.array(0.5), ops.Intensity(7000.0, 8000.0))
    np.testing.assert_allclose(found[:, 0], [0, 0, 127.5, 255], rtol=1e-6)


@pytest.mark.parametrize("bad", [0, 65535, np.nan, np.inf, -np.inf])
def test_bad_pixels_and_lines_are_hidden(bad):
    image = np.full((12, 12), 7500, np.float32)
    image[3, 3] = image[:, 7] = bad
    patch = ops.crop(image, np.array([6, 6]), np.array([9, 9]), 27, ops.Intensity(7000.0, 8000.0))
    np.testing.assert_allclose(patch, 127.5, rtol=1e-5)


@pytest.mark.parametrize("frame", [np.zeros((4, 4, 2), np.uint8), np.zeros((4, 4), np.int32)])
def test_other_frames_are_refused(frame):
    with pytest.raises(tj.InputError, match="a frame"):
        ops.as_frame(frame)
