import jax
import numpy as np
import pytest

import tcoot_jax as tj
from tcoot_jax.trackers.switch import DispersionSwitch


def run(dispersions, **options):
    """Feed maps whose D is as given, below ½; None is a map with nothing positive."""
    maps = [-np.ones((2, 2)) if d is None else np.diag([1 - d, d]) for d in dispersions]
    switch = DispersionSwitch(**options)
    return jax.lax.scan(switch.step, switch.init(), np.array(maps))[1]


def test_the_threshold_by_hand():
    fire, info = run([0.1, 0.2, 0.1], warm_up=0)
    np.testing.assert_allclose(info["threshold"], 1.2 * np.array([0.1, 0.11, 0.109]), rtol=1e-5)
    assert fire.tolist() == [False, True, False]


def test_it_fires_at_1_227_times_the_earlier_mean():
    assert [run([0.1, d], warm_up=0).fire[-1] for d in (0.1226, 0.1228)] == [False, True]


def test_a_lasting_rise_of_a_half_holds_for_six_frames():
    assert run([0.1] * 20 + [0.15] * 20).fire.sum() == 6


def test_frame_eleven_is_the_first_that_can_fire():
    assert not run([0.1] * 8 + [0.3]).fire.any()
    assert run([0.1] * 9 + [0.3]).fire[-1]


def test_an_empty_response_fires_and_leaves_the_mean():
    fire, info = run([0.1, None, 0.1], warm_up=0)
    assert fire.tolist() == [False, True, False]
    np.testing.assert_allclose(info["threshold"], 0.12, rtol=1e-5)


def test_settings_that_can_never_fire_are_refused():
    with pytest.raises(tj.InputError, match="never fire"):
        tj.make("tcoot", memory=0.1)
