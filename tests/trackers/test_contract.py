import functools

import jax.numpy as jnp
import pytest
from flax import struct

import tcoot_jax as tj
from examples.hot_spot import HotSpot
from tcoot_jax import testing
from tcoot_jax.runtime.registry import FACTORIES


@functools.cache
def trial(name):
    options = {"weights": "light"} if name in ("siamfc", "tcoot") else {}  # a tenth of the work
    return testing.Trial(tj.make(name, **options))


# Each of these compiles a large tracker again. Between them, the others cover the same parts.
SLOW = {
    "tld": {testing.follows_the_target, testing.follows_through_a_step},
    "tld-pso": {testing.follows_the_target},
    "tcoot-lt": {
        testing.follows_the_target,
        testing.follows_through_a_step,
        testing.scan_agrees_with_a_loop,
        testing.padding_changes_nothing,
    },
}
CASES = [
    pytest.param(
        name,
        check,
        id=f"{name}-{check.__name__}",
        marks=[pytest.mark.slow] * (check in SLOW.get(name, ())),
    )
    for name in FACTORIES
    for check in testing.CHECKS
]


@pytest.mark.parametrize(("name", "check"), CASES)
def test_contract(name, check):
    check(trial(name))


def test_an_outside_tracker_keeps_the_contract():
    tj.testing.check_tracker(HotSpot())


def spoiled(change):
    @struct.dataclass
    class Spoiled(HotSpot):
        def step(self, state, frame):
            return change(state, tj.ops.as_frame(frame), *HotSpot.step(self, state, frame))

    return Spoiled()


@pytest.mark.parametrize(
    ("check", "change"),
    [
        (
            testing.follows_the_target,
            lambda old, frame, new, out: (new, out._replace(box=old.box + 20)),
        ),
        (
            testing.follows_through_a_step,
            lambda old, frame, new, out: (
                new._replace(intensity=tj.ops.Intensity(*old.intensity[:2])),
                out,
            ),
        ),
        (
            testing.keeps_its_types,
            lambda old, frame, new, out: (new._replace(box=new.box.astype(jnp.float16)), out),
        ),
        (
            testing.traces_once_for_any_box,
            lambda old, frame, new, out: (
                new._replace(intensity=old.intensity._replace(area=old.box)),
                out,
            ),
        ),
        (
            testing.stays_finite,
            lambda old, frame, new, out: (new, out._replace(box=out.box / out.confidence)),
        ),
        (
            testing.padding_changes_nothing,
            lambda old, frame, new, out: (new, out._replace(confidence=frame.pixels.mean() / 255)),
        ),
    ],
)
def test_the_checks_can_fail(check, change):
    with pytest.raises(AssertionError):
        check(testing.Trial(spoiled(change)))
