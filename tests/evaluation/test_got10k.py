import numpy as np

import tcoot_jax as tj
from examples.hot_spot import HotSpot
from tcoot_jax.evaluation.got10k import Got10kTracker
from tests.evaluation.helpers import BOX, Stumbler
from tests.helpers import write_frames


def test_the_toolkit_gets_the_same_track(tmp_path, clip):
    frames, box = clip[0][:8], clip[1][0]
    files = sorted(write_frames(tmp_path, frames).iterdir())
    tracker, offset = Got10kTracker(HotSpot(), first_pixel=1), np.array([1, 1, 0, 0])
    boxes, _ = tracker.track(files, box + offset)
    np.testing.assert_allclose(boxes - offset, tj.track(frames, box, HotSpot()).boxes, atol=0.01)
    assert (tracker.name, tracker.is_deterministic) == ("HotSpot", True)


def test_a_random_trackers_repetitions_differ(data):
    tracker, files = Got10kTracker(Stumbler()), tj.load_dataset(data)["a"].images
    first, second = (tracker.track(files, BOX)[0] for _ in range(2))
    assert not tracker.is_deterministic and first[1, 1] != second[1, 1]
