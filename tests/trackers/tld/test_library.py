"""The library, and TLD-PSO's equations 4–6 and 12–17 on cases worked by hand."""

import jax.numpy as jnp
import numpy as np
import pytest

from tcoot_jax.trackers.tld.deletion import Deletion
from tcoot_jax.trackers.tld.library import Library, Samples, relative_similarity


def patch(correlation):
    """A patch with this correlation to `TARGET`, which is also its first element."""
    return jnp.zeros(225).at[:2].set([correlation, (1 - correlation**2) ** 0.5])


TARGET = patch(1.0)
EASY = [-0.1] * 5


def samples(correlations, capacity=64):
    rows = np.zeros((capacity, 225), np.float32)
    for row, correlation in zip(rows, correlations, strict=False):
        row[:] = patch(correlation)
    return Samples(jnp.asarray(rows), jnp.int32(len(correlations)))


def library(positives, negatives):
    return Library(samples(positives), samples(negatives))


def contents(found):
    return np.asarray(found.patches[: found.size, 0], float).round(3).tolist()


def test_equations_4_and_5_take_the_best_live_sample_from_any_block():
    likeness = library([0.2] * 39 + [0.9], [-0.5, -0.3]).judge(TARGET[None], "distances")
    # S^c sees the first 20 positives only.
    np.testing.assert_allclose(np.ravel(likeness), [1.3 / 1.4, 1.3 / 2.1, 0.9, -0.3], rtol=1e-5)


@pytest.mark.parametrize(("ratio", "wanted"), [("similarities", 0.6), ("distances", 0.8)])
def test_equation_6_and_the_form_that_replaces_it(ratio, wanted):
    assert relative_similarity(0.9, 0.6, ratio) == pytest.approx(wanted)


def test_without_negatives_everything_is_the_target():
    assert library([0.1], []).judge(TARGET[None], "distances").relative == 1


@pytest.mark.parametrize(
    ("positives", "negatives", "wanted"), [(30, 20, True), (29, 64, False), (64, 19, False)]
)
def test_equations_12_and_13_need_both_counts(positives, negatives, wanted):
    assert Deletion(30, 20).active(library([1] * positives, [0] * negatives)) == wanted


def test_equation_14_sorts_patches_into_three_levels():
    positive, negative = Deletion().admits(jnp.array([0.9, 0.55, 0.54, 0.26, 0.25, 0.0]))
    assert positive.tolist() == [True, True, False, False, False, False]
    assert negative.tolist() == [False, False, False, False, True, True]


@pytest.mark.parametrize(("last", "kept"), [(0.25, [0.75, 0.25]), (0.27, [0.75])])
def test_equation_15_prunes_only_above_a_mean_of_a_half(last, kept):
    pruned = Deletion().prune(library([0.75, last], [*EASY, 0.9]), TARGET)
    assert contents(pruned.positives) == kept
    assert (0.9 in contents(pruned.negatives)) == (len(kept) == 2)


def test_equation_16_keeps_similar_positives_in_order_and_always_the_first():
    pruned = Deletion().prune(library([0.3, 0.9, 0.59, 0.6, 0.1, 0.8], EASY), TARGET)
    assert contents(pruned.positives) == [0.3, 0.9, 0.6, 0.8]


def test_equation_17_keeps_dissimilar_negatives_and_at_least_five():
    pruned = Deletion().prune(library([1], [0.41, 0.4, 0.9, *EASY]), TARGET)
    assert contents(pruned.negatives) == [0.4, *EASY]
    pruned = Deletion().prune(library([1], [0.9, 0.5, 0.6, 0.95, 0.7, 0.8, 0.1]), TARGET)
    assert contents(pruned.negatives) == [0.5, 0.6, 0.7, 0.8, 0.1]


def test_on_the_shifted_scale_the_thresholds_mean_other_correlations():
    before = library([1, 0.25, 0.15], [-0.15, *[-0.25] * 5])
    pruned = Deletion(similarity="shifted").prune(before, TARGET)
    assert list(map(contents, pruned)) == [[1, 0.25], [-0.25] * 5]


def test_a_sample_goes_after_its_nearest():
    assert contents(samples([1, 0.5, 0]).add(patch(0.6))) == [1, 0.5, 0.6, 0]
    assert contents(samples([]).add(patch(0.6))) == [0.6]


def test_when_full_it_replaces_its_nearest_but_never_the_first():
    full = samples([1, 0.5, 0], capacity=3)
    assert contents(full.add(patch(0.1))) == [1, 0.5, 0.1]
    assert contents(full.add(patch(0.99))) == [1, 0.99, 0]
