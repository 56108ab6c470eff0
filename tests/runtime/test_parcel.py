import jax
import numpy as np

from tcoot_jax.runtime.parcel import Parcel


def test_mixed_leaves_come_back_as_they_were():
    trees = {
        "flag": np.array([True, False]),
        "box": np.float32([[1.5, np.nan], [-2, 3e30]]),
        "counts": (np.arange(12, dtype=np.int32).reshape(2, 3, 2), None),
    }
    parcels = jax.jit(jax.vmap(Parcel.of))(trees)
    for lane, tree in enumerate(parcels.open()):
        for found, wanted in zip(jax.tree.leaves(tree), jax.tree.leaves(trees), strict=True):
            np.testing.assert_array_equal(found, wanted[lane], strict=True)
    assert jax.tree.structure(parcels.blank()) == jax.tree.structure(trees)
