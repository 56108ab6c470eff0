import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tcoot_jax.ops import run_where

FLAGS = np.array([[0, 1, 0], [1, 1, 0]], bool)
VALUES = np.arange(1.0, 7).reshape(2, 3)


def scaled_where(seen, group):
    def scale(value, factor):
        jax.debug.callback(lambda value: seen.append(float(value)), value)
        return value * factor

    return lambda flag, value, factor: run_where(
        flag, scale, value, factor, otherwise=-value, group=group
    )


@pytest.mark.parametrize("group", [1, 2, 8])
@pytest.mark.parametrize("inner", [lambda function: function, jax.jit])
def test_nested_vmaps_run_only_the_flagged_lanes(group, inner):
    seen = []
    nested = jax.vmap(inner(jax.vmap(inner(scaled_where(seen, group)), (0, 0, None))))
    found = jax.jit(nested)(FLAGS, VALUES, np.array([10.0, 100]))
    assert found.tolist() == [[-1, 20, -3], [400, 500, -6]]
    assert sorted(filter(None, seen)) == [2, 4, 5]


def test_a_flag_may_be_shared_by_the_lanes():
    seen = []
    batched = jax.vmap(scaled_where(seen, 1), (None, 0, None))
    assert batched(False, VALUES[0], 2.0).tolist() == [-1, -2, -3] and not seen
    assert batched(True, VALUES[0], 2.0).tolist() == [2, 4, 6]


def test_under_vmap_of_scan():
    seen = []

    def over_time(flags, factor):
        return jax.lax.scan(
            lambda x, flag: (scaled_where(seen, 1)(flag, x, factor), None), jnp.ones(()), flags
        )[0]

    assert jax.vmap(over_time)(FLAGS, np.array([3.0, 5.0])).tolist() == [3, -25]
    assert len(seen) == 3
