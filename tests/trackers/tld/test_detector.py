import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

from tcoot_jax.ops import as_frame, boxes
from tcoot_jax.ops.sampling import Intensity
from tcoot_jax.trackers.tld import ferns, pyramid
from tcoot_jax.trackers.tld.clusters import cluster


@pytest.mark.parametrize("size", [(40, 56), (11, 9)])
def test_the_bands_hold_each_window_of_the_grid_once(size):
    width, height = 230, 150
    frame = as_frame(np.add.outer(np.arange(height), np.arange(width) / 4).astype(np.float32))
    levels = pyramid.plan(jnp.float32(size), frame.size)
    read = jax.jit(pyramid.read_band)
    found = []
    for number in range(levels.bands):
        band = read(frame, levels, number, Intensity(0.0, 255.0))
        windows = np.flatnonzero(band.real)
        found.append(np.asarray(band.boxes(jnp.arange(band.real.size)))[windows])
        # The frame is a ramp, so a window's last pixel says where it was read.
        x, y = (found[-1][:, :2] + 0.95 * found[-1][:, 2:] - 0.5).T
        np.testing.assert_allclose(np.ravel(band.pixels[9:, 9:])[windows], y + x / 4, atol=0.7)
    found = np.concatenate(found)

    sizes = 1.2 ** np.arange(-2, 11)[:, None] * size
    steps = np.floor((np.array([width, height]) - sizes) / sizes * 10 + 1e-3) + 1
    assert len(np.unique(found.round(2), axis=0)) == len(found) == steps.clip(0).prod(axis=1).sum()
    assert found.min() >= 0 and (found[:, :2] + found[:, 2:] <= [width + 0.1, height + 0.1]).all()


def test_the_comparisons_are_distinct():
    assert len(np.unique(ferns._comparisons().reshape(-1, 4), axis=0)) == 130


def test_ferns_learn_as_if_shown_one_sample_at_a_time():
    random = np.random.default_rng(0)
    windows = random.normal(size=(10, 10, 1)) + 0.12 * random.normal(size=(10, 10, 60))
    windows, labels = windows.astype(np.float32), random.integers(-1, 2, 60)
    order = random.permutation(60)
    trained = ferns.Ferns.empty().train(windows, jnp.array(labels > 0), labels < 0, 0.52, order)

    first, second = ferns._comparisons().transpose(2, 3, 0, 1)
    bits = windows[tuple(first)] > windows[tuple(second)]
    leaves = (bits * 2 ** np.arange(13)[:, None]).sum(axis=1) + 2**13 * np.arange(10)[:, None]
    positives, counts = np.zeros((2, 10 * 2**13))

    def score(leaf):
        return (positives[leaf] / np.maximum(counts[leaf], 1)).mean()

    for leaf, label in [*zip(leaves.T[order], labels[order], strict=True)] * 2:
        if (label > 0 and score(leaf) <= 0.52) or (label < 0 and score(leaf) >= 0.5 - 1e-9):
            positives[leaf] += label > 0
            counts[leaf] += 1
    assert 0 < positives.sum() < counts.sum()
    np.testing.assert_array_equal(trained.counts, counts)
    assert trained.score(windows[..., 0]) == pytest.approx(score(leaves[:, 0]))


def test_clusters_are_the_connected_detections():
    random = np.random.default_rng(0)
    found = np.column_stack([random.uniform(0, 60, (60, 2)), np.full((60, 2), 25)])
    confidence, detected = random.uniform(size=60), random.uniform(size=60) < 0.8
    clusters = cluster(*map(jnp.asarray, (found, confidence, detected)))

    found, confidence = found[detected], confidence[detected]
    count, labels = connected_components(np.asarray(boxes.overlap(found[:, None], found)) > 0.5)
    assert 1 < count < len(found) / 2
    for ours, values in ((clusters.boxes, found), (clusters.confidence, confidence)):
        wanted = [values[labels == label].mean(axis=0) for label in range(count)]
        np.testing.assert_allclose(ours[clusters.real], wanted, rtol=1e-5)
