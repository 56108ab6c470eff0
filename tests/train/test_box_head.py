from dataclasses import replace

import jax
import numpy as np
import pytest

import tcoot_jax as tj
from tests.helpers import python
from train import box_head
from train.augment import stored_sides
from train.loop import train
from train.pairs import Pairs
from train.recipes import RECIPES, Scene, View


def test_the_label_keeps_the_first_boxs_margin_through_every_warp():
    search = View(shift=6.0, scale=0.15, stretch=0.15, mirror=0.5)
    recipe = replace(
        RECIPES["box-head"], exemplar=View(), search=search, scene=Scene(flip=0.5, transpose=0.5)
    )
    size = np.array([60, 40])
    blocks = [
        255 * (np.abs(np.indices((side, side)).T - (side - 1) / 2) < size / 2).all(axis=-1)
        for side in stored_sides(recipe)
    ]
    images = (np.tile(block[..., None].astype(np.uint8), (24, 1, 1, 3)) for block in blocks)
    bounds = np.tile([-500.0, -500, 500, 500], (24, 2, 1))
    pairs = Pairs(*images, *np.tile(size * 1.0, (2, 24, 1)), bounds)
    examples = jax.jit(box_head.augment, static_argnums=0)(recipe, jax.random.key(0), pairs)

    def area(crops):
        """The target's, as a share of the box that the crop was taken about."""
        return 4 * (crops[..., 0] > 200).mean(axis=(1, 2))

    label = (examples.edges[:, 2:] - examples.edges[:, :2]).prod(axis=1)
    shares = (area(examples.crop) / label / area(examples.first))[examples.present]
    # A swapped background brings another block into some first crops, hence the median.
    assert np.median(np.abs(np.log(shares))) < 0.06 < np.median(np.abs(np.log(label)))


def test_a_run_gives_weights_that_tcoot_lt_takes(prepared, tmp_path):
    recipe = replace(RECIPES["box-head"], steps=3, batch_size=2, validation_batches=0)
    exported = train(recipe, [(prepared, 1.0)], tmp_path)
    votes = tj.make("tcoot-lt", box_weights=exported).box_head.box_weights.variables["params"]
    assert 0 < np.abs(votes["vote"]["votes"]["kernel"]).max() < 0.1  # they start at 0


@pytest.mark.parametrize(("recipe", "weights"), [("box-head", "light"), ("smoke", "box-head")])
def test_one_network_is_not_fine_tuned_as_the_other(prepared, tmp_path, recipe, weights):
    words = "--data", prepared, "--recipe", recipe, "--init-weights", weights, "--out", tmp_path
    assert f"is for the {weights} backbone" in python("-m", "train.siamfc", *words).stderr
