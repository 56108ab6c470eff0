import jax.numpy as jnp
import numpy as np
import pytest

import tcoot_jax as tj
from tcoot_jax.evaluation.metrics import overlap
from tcoot_jax.trackers.pso import kernel
from tests.scenes import film

WHOLE = np.ones(2, np.float32)


def test_the_histogram_is_weighted_by_the_epanechnikov_kernel():
    # The kernel's mass within half of its radius is 1 − (1 − ¼)² = 7/16; the disc's area is ¼.
    rows, columns = (np.indices((128, 128)) + 0.5) / 64 - 1
    bins = (np.hypot(rows, columns) < 0.5).astype(int)
    [found] = kernel.histograms(jnp.asarray(bins), 2, kernel.unmoved(WHOLE))
    np.testing.assert_allclose(found, [9 / 16, 7 / 16], atol=0.02)


def test_the_printed_fitness_is_the_bhattacharyya_coefficient():
    dark = jnp.zeros((66, 66, 1), np.float32)
    half = dark + 200 * (np.arange(66) >= 33)[:, None]
    appearance = kernel.KernelHistogram()
    fitness = appearance.fitness(appearance.describe(dark, WHOLE), half, WHOLE)
    left, middle, right = [-0.25, 0, 0.4, 1], [0, 0, 1, 1], [0.25, 0, 0.4, 1]
    found = fitness(jnp.float32([left, middle, right]).T)
    np.testing.assert_allclose(found, [1, 0.5**0.5, 0], atol=1e-5)


def test_the_printed_method_follows_a_target_of_its_own_colour():
    frames = np.zeros((8, 120, 160, 3), np.uint8)
    for number, frame in enumerate(frames):
        frame[40:70, 30 + 6 * number :][:, :30] = 200, 30, 30
        frame[48:62, 38 + 6 * number :][:, :14] = 30, 30, 200
    track = tj.track(frames, [30, 40, 30, 30], tj.make("pso", preset="paper"))
    assert overlap(track.boxes[-1:], np.array([[72, 40, 30, 30]])) > 0.8


@pytest.mark.parametrize(("growth", "options"), [((1, 1), {}), ((1, -0.5), {"aspect_rate": 0.4})])
def test_the_box_follows_the_size(growth, options):
    boxes = np.array([100, 80, 40, 50]) + np.arange(40)[:, None] * [
        1,
        0,
        *(0.25 * np.array(growth)),
    ]
    track = tj.track(film(boxes), boxes[0], tj.make("pso", **options))
    np.testing.assert_allclose(track.boxes[-1, 2:], boxes[-1, 2:], rtol=0.1)


def test_weights_that_leave_the_edges_less_than_nothing_are_refused():
    with pytest.raises(tj.InputError, match="add up"):
        tj.make("pso", colour_weight=0.8, tone_weight=0.3)
