"""Every tracker on awkward frames and boxes, through the runtime."""

import numpy as np
import pytest

import tcoot_jax as tj
from tcoot_jax.runtime.registry import FACTORIES
from tcoot_jax.testing import AWKWARD_BOXES

pytestmark = pytest.mark.parametrize("name", FACTORIES)


def test_grey_stored_as_rgb_gives_the_same_track(clip, name):
    grey = clip[0][:5, :319, :477]
    found, wanted = (tj.track(each, clip[1][0], name) for each in (np.stack([grey] * 3, 3), grey))
    np.testing.assert_array_equal(found.boxes, wanted.boxes)
    np.testing.assert_array_equal(found.confidence, wanted.confidence)


def test_on_blank_frames_a_box_keeps_its_size(clip, name):
    blanks = [np.full_like(clip[0][0], level) for level in (0, 128, 255)]
    cases = [([clip[0][0], *blanks], box) for box in (clip[1][0], *AWKWARD_BOXES)]
    cases.append(([blanks[1]] * 4, clip[1][0]))
    for (_, box), track in zip(cases, tj.track_many(cases, name), strict=True):
        np.testing.assert_allclose(track.boxes[:, 2:], [box[2:]] * 4, rtol=1e-5)
        assert track.lost[1:].all()
