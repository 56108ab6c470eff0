import jax
import numpy as np
import pytest

from tcoot_jax.evaluation.metrics import overlap
from tcoot_jax.ops.frames import as_frame
from tcoot_jax.ops.sampling import Intensity
from tcoot_jax.trackers.long_term import sweep
from tcoot_jax.trackers.network import EXEMPLAR_SIDE
from tcoot_jax.trackers.siamfc import pixel_size
from tests.scenes import absence, film
from tests.trackers.stepping import estimates, make, run

BOX = np.float32([120, 80, 50, 60])


def test_the_network_is_asked_now_and_then():
    boxes = absence(30, 1)[:15]
    for options, wanted in (({}, [0, 6, 12]), ({"network_weight": 0.0}, [])):
        info = estimates(make("tcoot-lt", **options), film(boxes), boxes[0]).info
        assert np.flatnonzero(info["network_asked"]).tolist() == wanted


def test_a_dispute_makes_the_network_due_again_at_once():
    tracker, frames = make("tcoot-lt"), list(film([BOX] * 2))
    [(state, _)] = run(tracker, frames, BOX)
    voters, review = state.core.short_term._replace(wait=3), jax.jit(tracker.ensemble.review)
    for asked, disputed, wait in [(True, True, 0), (True, False, 5), (False, False, 2)]:
        info = {"network_asked": asked, "disputed": disputed}
        assert review(voters, as_frame(frames[1]), info, False).wait == wait


def test_the_exemplar_learns_from_every_tenth_sure_frame_alone():
    boxes = [*[BOX] * 6, *[[np.nan] * 4] * 7, *[BOX] * 9]
    states, found = zip(*run(make("tcoot-lt"), film(boxes), BOX), strict=True)
    exemplars = np.array([state.core.short_term.siamfc.exemplar for state in states])
    changed = 1 + np.flatnonzero(np.diff(exemplars, axis=0).any(axis=(1, 2, 3)))
    sure = np.flatnonzero([each.confidence > 0.8 for each in found])
    assert changed.tolist() == [sure[9]] and sure[9] > 12


def test_the_sweep_finds_a_target_without_the_detector():
    boxes = absence(30, 1)[22:]
    options = {"bands": 0, "search_bands": 0}
    swept, blind = (
        estimates(make("tcoot-lt", **options, doubt_below=below), film(boxes), boxes[0])
        for below in (0.6, 0.0)
    )
    assert overlap(swept.box, boxes[1:])[-1] > 0.6 > overlap(blind.box, boxes[1:])[-1]
    assert swept.info["network_led"].any() and not swept.info["swept"][:7].any()


@pytest.mark.parametrize("side", [12, 40, 300])
def test_the_sweeps_tiles_cover_the_image(side):
    home, size = np.float32([30, 40, side, side]), np.array([640, 480])
    span = (sweep.TILE - EXEMPLAR_SIDE) * pixel_size(home)
    turns = np.arange(int(4 * (size / span + 1).prod()))
    tiles = jax.vmap(sweep.tile, (None, 0, None))(home, turns, size)
    places = np.random.default_rng(0).uniform(0, size, (500, 1, 2))
    covered = (np.abs(places - tiles[:, :2] - side / 2).max(axis=2) <= span / 2).any(axis=1)
    assert covered.mean() > 0.9


def test_the_box_head_moves_a_rough_box_onto_the_target_and_knows_the_background():
    head, band = make("tcoot-lt").box_head, Intensity(0.0, 255.0)
    stretched = np.float32([116, 86, 60, 50])
    first, second = map(as_frame, film([BOX, stretched]))
    memory, outline = jax.jit(head.init)(first, BOX, band), jax.jit(head.outline)
    found, odds = outline(memory, second, BOX, band)
    assert overlap(np.array([found]), stretched[None])[0] > 0.85  # from 0.71
    assert odds > 0 > outline(memory, second, np.float32([230, 160, 50, 60]), band)[1]


def test_the_box_follows_a_change_of_shape():
    growth = np.linspace(0, 1, 30)[:, None] * [-15, 8, 30, -16]
    boxes = BOX + growth
    found = estimates(make("tcoot-lt"), film(boxes), BOX)
    assert overlap(found.box, boxes[1:])[-1] > 0.8  # the first shape could reach 0.51
