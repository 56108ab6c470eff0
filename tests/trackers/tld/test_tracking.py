import jax
import numpy as np
import pytest

from tcoot_jax.evaluation.metrics import overlap
from tcoot_jax.trackers.tld import pyramid
from tests.scenes import absence, film
from tests.trackers.stepping import estimates, make, run

NAMES = ["tld", "tld-pso"]


@pytest.mark.parametrize("name", [*NAMES, "tcoot-lt"])
@pytest.mark.parametrize(
    ("side", "growth", "leaving"),
    [(14, 1.45, "vanishes"), (24, 1.45, "walks out"), (44, 0.75, "vanishes")],
)
def test_a_target_that_returns_elsewhere_is_lost_and_then_found(name, side, growth, leaving):
    boxes = absence(side, growth, leaving)
    states, found = zip(*run(make(name), film(boxes), boxes[0]), strict=True)
    lost = np.array([each.lost for each in found])
    overlaps = overlap(np.array([each.box for each in found]), boxes[1:])
    away = np.flatnonzero(np.isnan(boxes[1:, 0]))
    assert lost[away].all()
    for seen in (slice(29), slice(away[-1] + 10, None)):
        assert not lost[seen].any() and overlaps[seen].min() > 0.5

    before, after = (getattr(states[at], "core", states[at]) for at in (away[0] - 1, away[-1]))
    for (path, old), new in zip(
        jax.tree.leaves_with_path((before.model, before.short_term)),
        jax.tree.leaves((after.model, after.short_term)),
        strict=True,
    ):
        assert (old == new).all() or jax.tree_util.keystr(path).endswith((".wait", ".key"))


def test_a_small_target_is_found_in_full_hd_with_capped_work():
    boxes = absence(22, 1.3, elsewhere=(1700, 900))[20:68]
    found = estimates(make("tld"), film(boxes, shape=(1080, 1920)), boxes[0])
    assert found.lost[9:34].all()
    assert overlap(found.box[43:], boxes[44:]).min() > 0.5
    detector, windows = make("tld").detector, found.info["windows"] / pyramid.ROWS / pyramid.COLUMNS
    assert windows[:10].max() <= detector.bands < windows.max() <= detector.search_bands


@pytest.mark.parametrize("name", NAMES)
def test_the_key_decides_the_track(name):
    boxes = absence(24, 1)[:6]
    first, again, other = (
        estimates(make(name), film(boxes), boxes[0], seed=seed) for seed in (1, 1, 2)
    )
    jax.tree.map(np.testing.assert_array_equal, first, again)
    assert not jax.tree.all(jax.tree.map(np.array_equal, first, other))


def changing(count):
    """A still target whose texture fades from one into another, again and again."""
    boxes = np.tile([140, 100, 40, 40], (count, 1))
    looks = [next(film(boxes, seed)).astype(float) for seed in range(count // 8 + 2)]
    for number in range(count):
        frame, share = looks[0].copy(), number % 8 / 8
        blend = (1 - share) * looks[number // 8] + share * looks[number // 8 + 1]
        frame[100:140, 140:180] = (frame + blend)[100:140, 140:180] / 2
        yield frame.astype(np.uint8)


@pytest.mark.parametrize("name", NAMES)
def test_deletion_is_independent_of_the_short_term_tracker(name):
    options = {"enough_positives": 4, "enough_negatives": 2, "keep_positives": 0.9}
    options |= {"neighbour_threshold": 0.85, "detection_weight": 0.0}
    kept, pruned = (
        estimates(make(name, deletion=deletion, **options), changing(80), [140, 100, 40, 40]).info
        for deletion in (False, True)
    )
    assert not kept["deleting"].any() and (np.diff(kept["positives"]) >= 0).all()
    assert pruned["deleted"].sum() > 0 and not pruned["deleted"][~pruned["deleting"]].any()
    assert pruned["positives"][-1] < kept["positives"][-1]


def test_each_stage_of_the_cascade_thins_the_windows():
    boxes = absence(30, 1)[:2]
    frames = [np.where(np.arange(320) < 200, frame, 90).astype(np.uint8) for frame in film(boxes)]
    info = estimates(make("tld", bands=100), frames, boxes[0]).info
    stages = ["windows", "after_variance", "after_ferns", "after_neighbours"]
    counts = [info[stage].item() for stage in stages]
    assert counts[0] > counts[1] > counts[2] >= counts[3] > 0
