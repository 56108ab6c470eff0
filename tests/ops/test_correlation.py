import jax.numpy as jnp
import numpy as np
import pytest

from tcoot_jax.ops import correlation, fourier, histograms

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize("grid", [(8, 6), (5, 7), (17,)])
def test_a_blended_filter_matches_numpy(grid):
    first, second, probe = RANDOM.normal(size=(3, 4, *grid))
    label, axes = RANDOM.normal(size=(1, *grid)), tuple(range(1, len(grid) + 1))
    window = np.outer(*map(np.hanning, grid)) if len(grid) == 2 else np.hanning(*grid)
    x1, x2, z = (np.fft.fftn(each * window, axes=axes) for each in (first, second, probe))
    numerator = np.fft.fftn(label, axes=axes).conj() * (0.7 * x1 + 0.3 * x2)
    denominator = (0.7 * abs(x1) ** 2 + 0.3 * abs(x2) ** 2).sum(axis=0)
    wanted = np.fft.ifftn((numerator.conj() * z).sum(axis=0) / (denominator + 0.5)).real

    fits = (
        correlation.fit(correlation.windowed_spectrum(each), fourier.transform(label))
        for each in (first, second)
    )
    response = correlation.respond(
        correlation.blend(*fits, 0.3), correlation.windowed_spectrum(probe), 0.5
    )
    found = fourier.evaluate(response, grid[0], *map(np.arange, grid))
    np.testing.assert_allclose(found, wanted, atol=1e-4)


def test_the_response_is_the_label_moved_by_the_shift():
    sample = RANDOM.normal(size=(3, 16, 16))
    label = np.outer(*[correlation.gaussian(16, 1.0)] * 2)
    model = correlation.fit(fourier.transform(sample), fourier.transform(label[None]))
    moved = fourier.transform(np.roll(sample, (2, -3), axis=(1, 2)))
    found = fourier.evaluate(
        correlation.respond(model, moved, 1e-6), 16, np.array([2]), np.array([-3, -2.5, -2])
    )
    np.testing.assert_allclose(found[0], np.exp([0, -0.125, -0.5]), atol=5e-3)


def test_histograms_by_hand():
    bins = np.array([[0, 1], [1, 2]])
    masks = np.stack([[[1, 1], [0, 0]], [[0, 0], [1, 3]]], axis=-1).astype(np.float32)
    learned = histograms.accumulate(jnp.zeros((4, 2)), bins, masks, 1.0)
    assert learned.tolist() == [[0.5, 0], [0.5, 0.25], [0, 0.75], [0, 0]]
    np.testing.assert_allclose(histograms.likelihood(learned, np.arange(4)), [1, 2 / 3, 0, 0])
    assert histograms.accumulate(learned, np.full((2, 2), 3), masks, 0.5)[:, 0].tolist() == [
        0.25,
        0.25,
        0,
        0.5,
    ]
    assert histograms.colour_bins(np.array([[[8.0, 16.0, 255.0]]]), 32) == 1 + 2 * 32 + 31 * 1024


def test_box_means_match_slices():
    scores = RANDOM.random((8, 8))
    shifts = np.array([[-2, -1], [1, 2]]) / 8
    found = histograms.box_means(scores, shifts, np.array([2, 4]) / 8)
    wanted = [[scores[2 + y : 6 + y, 3 + x : 5 + x].mean() for x in (-2, 1)] for y in (-1, 2)]
    np.testing.assert_allclose(found, wanted, rtol=1e-5)


def test_the_gaussian_kernel_compares_every_shift():
    first, second = np.random.default_rng(0).uniform(0, 0.4, (2, 3, 6, 6)).astype(np.float32)
    for other in (first, second):
        distances = [
            [((np.roll(first, (-y, -x), (1, 2)) - other) ** 2).mean() for x in range(6)]
            for y in range(6)
        ]
        spectrum = fourier.transform(first)
        against = spectrum if other is first else fourier.transform(other)
        kernel = correlation.gaussian_kernel(spectrum, against, 0.5)
        found = fourier.evaluate(kernel, 6, np.arange(6.0), np.arange(6.0))
        np.testing.assert_allclose(found, np.exp(-np.array(distances) / 0.25), atol=1e-5)
