import jax
import pytest

import tcoot_jax as tj
from tcoot_jax.runtime.registry import make_each, resolve
from tests.helpers import python


def test_options_reach_nested_parts():
    tracker = tj.make("tcoot", amplification=2, scale_step=1.03, **{"offline.zoom_rate": 0.4})
    assert tracker.switch.amplification == 2.0 and isinstance(tracker.switch.amplification, float)
    assert (tracker.online.scale.scale_step, tracker.offline.zoom_rate) == (1.03, 0.4)


def test_five_scales_bring_their_published_settings():
    tracker = tj.make("siamfc", scales=5, zoom_rate=0.5)
    assert (tracker.zoom_step, tracker.zoom_rate) == (1.0255, 0.5)


def test_numeric_options_are_leaves_and_shapes_are_not():
    def structure(**options):
        return jax.tree.structure(tj.make("staple", **options))

    assert structure(template_rate=0.5) == structure() != structure(grid=96)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("nano", {}, "unknown tracker 'nano'; use tcoot, staple"),
        ("no.such:thing", {}, "cannot load"),
        ("tcoot", {"amplify": 1}, "unknown option 'amplify'.*amplification"),
        ("staple", {"grid": 101}, "grid must be in"),
        ("staple", {"grid": 96.0}, "takes int"),
        ("staple", {"template_rate": "fast"}, "takes float"),
        ("staple", {"template_rate": float("nan")}, "must be in"),
        ("staple", {"weights": "light"}, "unknown option 'weights'"),
        ("siamfc", {"weights": None}, "weights"),
        ("siamfc", {"weights": "box-head"}, "takes a SiamFC network"),
        ("tcoot-lt", {"box_weights": "light"}, "takes a box head"),
        ("tcoot", {"switch": 3}, "takes an object"),
        ("tcoot", {"preset": "best"}, "unknown preset"),
    ],
)
def test_bad_options_are_named(name, options, message):
    with pytest.raises(tj.InputError, match=message):
        tj.make(name, **options)


def test_each_tracker_takes_the_options_that_it_has():
    made = make_each(["staple", "tcoot"], {"memory": 0.8, "grid": 96})
    assert [own for _, own in made] == [{"grid": 96}, {"memory": 0.8, "grid": 96}]
    with pytest.raises(tj.InputError, match="unknown option 'memory'"):
        make_each(["staple", "dsst"], {"memory": 0.8})


def test_a_tracker_must_be_a_pytree():
    class Plain:
        init = step = print

    with pytest.raises(tj.InputError, match="pytree"):
        resolve(Plain())


def test_imports_are_lazy():
    script = """
import sys, tcoot_jax as tj, tcoot_jax.cli.main
assert "jax" not in sys.modules
tj.make, tj.track
assert not {"av", "matplotlib", "imagecodecs", "tensorflow_datasets"} & set(sys.modules)
assert all(getattr(tj, name) for name in tj.__all__)
"""
    result = python("-c", script)
    assert result.returncode == 0, result.stderr
