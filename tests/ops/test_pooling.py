import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tcoot_jax.ops.pooling import max_pool


@pytest.mark.parametrize("shape", [(2, 7, 8, 3), (1, 10, 11, 2)])
def test_values_and_gradients_match_flax(shape):
    images = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    ours, flax = (
        jax.value_and_grad(lambda x, pool=pool: jnp.sin(pool(x)).sum())(images)
        for pool in (max_pool, lambda x: nn.max_pool(x, (3, 3), (2, 2)))
    )
    for found, wanted in zip(ours, flax, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-5)
