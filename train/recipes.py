"""Recipes: everything that decides what a training run learns. `--set` overrides any field."""

import math
from dataclasses import dataclass, field, replace

from tcoot_jax.options import NON_NEGATIVE, POSITIVE, SHARE, Interval, option
from tcoot_jax.trackers.box_network import BOX_HEAD
from tcoot_jax.trackers.network import BACKBONES, EXEMPLAR_SIDE, SEARCH_SIDE, STRIDE

COUNT = Interval(1)


@dataclass(frozen=True)
class View:
    """Random changes to one image of a pair. Each is uniform within ± its value, and 0 is off.

    Attributes:
        shift: In pixels.
        scale: The logarithm of the magnification.
        stretch: Likewise, for each axis on its own.
        rotation: In radians.
        elastic: The deviation, in pixels, of a smooth random warp.
        mirror: The chance of a left-right flip.
        colour_offset: The deviation of an RGB offset, as a share of the data's own.
        tone: The logarithm of gamma and contrast; brightness and colour balance follow it.
        blur: The largest Gaussian σ on each axis, in pixels. Most draws are much smaller.
        noise: The largest deviation of pixel noise, in grey levels.
    """

    shift: float = option(0.0, Interval(0, 48))
    scale: float = option(0.0, SHARE)
    stretch: float = option(0.0, SHARE)
    rotation: float = option(0.0, Interval(0, math.pi))
    elastic: float = option(0.0, NON_NEGATIVE)
    mirror: float = option(0.0, SHARE)
    colour_offset: float = option(0.0, NON_NEGATIVE)
    tone: float = option(0.0, NON_NEGATIVE)
    blur: float = option(0.0, NON_NEGATIVE)
    noise: float = option(0.0, NON_NEGATIVE)

    def reach(self, side: int) -> float:
        """The side of the stored crop that a view of this `side` can touch."""
        turned = math.sqrt(2) * math.sin(min(self.rotation, math.pi / 4) + math.pi / 4)
        moved = side + 2 * self.shift + 4 * self.elastic
        return moved * turned * math.exp(self.scale + self.stretch) + 2


@dataclass(frozen=True)
class Scene:
    """The chance of each change to a whole pair.

    Attributes:
        flip: Mirror both images.
        transpose: Swap the axes of both.
        recolour: Shuffle the colour channels of both.
        grey: Turn both grey.
        thermal: For a grey pair, remap its levels so that they say nothing of visible light.
        tiny: Blur both, as a target of a few pixels is when it is enlarged.
        clutter: Fill what lies outside the source images with other images, not a flat colour.
        background: Put the target of the search image in another pair's surroundings.
        rival: Paste another pair's target beside it, in its colours.
        occluder: Paste a piece of another image over part of it.
    """

    flip: float = option(0.0, SHARE)
    transpose: float = option(0.0, SHARE)
    recolour: float = option(0.0, SHARE)
    grey: float = option(0.0, SHARE)
    thermal: float = option(0.0, SHARE)
    tiny: float = option(0.0, SHARE)
    clutter: float = option(0.0, SHARE)
    background: float = option(0.0, SHARE)
    rival: float = option(0.0, SHARE)
    occluder: float = option(0.0, SHARE)


@dataclass(frozen=True)
class Objective:
    """The paper's logistic loss, and the weights of three more terms.

    Attributes:
        radius: Scores within this many pixels of the target are positive.
        follow_shift: Whether the label moves with the target. The paper's stays in the middle.
        mismatch_weight: A logistic loss on each exemplar against another pair's search image.
        position_weight: A softmax cross-entropy over positions, which sharpens the peak.
        zoom_weight: A ranking loss by which the target at its true size outscores it at another.
    """

    radius: float = option(16.0, Interval(STRIDE))
    follow_shift: bool = True
    mismatch_weight: float = option(0.0, NON_NEGATIVE)
    position_weight: float = option(0.0, NON_NEGATIVE)
    zoom_weight: float = option(0.0, NON_NEGATIVE)


@dataclass(frozen=True)
class Recipe:
    """A whole run.

    Attributes:
        optimiser: "sgd" has momentum 0.9 and a rate that falls 1000-fold in 50 equal stages.
            "adamw" and "muon" warm up and then follow a cosine to zero.
        precision: SiamFC's arithmetic. The box head is always in float32.
        batch_size: Pairs in a step, over all devices.
        frame_gap: How far apart along their track a pair's frames may be.
        search_side: The training search image, in pixels.
        report_every: Steps between rows of the metrics file.
        checkpoint_every: Steps between checkpoints, each with a validation.
        needs_weights: Whether the run must start from `--init-weights`.
    """

    backbone: str = option("alexnet", (*BACKBONES, BOX_HEAD))
    precision: str = option("bfloat16", ("bfloat16", "float32"))
    optimiser: str = option("adamw", ("adamw", "muon", "sgd"))
    steps: int = option(10_000, COUNT)
    batch_size: int = option(128, Interval(2))
    learning_rate: float = option(2e-3, POSITIVE)
    weight_decay: float = option(0.1, NON_NEGATIVE)
    frame_gap: int = option(100, COUNT)
    search_side: int = option(239, range(EXEMPLAR_SIDE + 6 * STRIDE, SEARCH_SIDE + 1, 2 * STRIDE))
    exemplar: View = field(default_factory=View)
    search: View = field(default_factory=View)
    scene: Scene = field(default_factory=Scene)
    objective: Objective = field(default_factory=Objective)
    report_every: int = option(100, COUNT)
    checkpoint_every: int = option(8000, COUNT)
    validation_batches: int = option(8, NON_NEGATIVE)
    needs_weights: bool = False


_PAPER_VIEW = View(shift=4.0, stretch=0.05, colour_offset=0.1)

PAPER = Recipe(
    optimiser="sgd",
    steps=332_500,  # 50 epochs of 53,200 pairs
    batch_size=8,
    learning_rate=1e-2,
    weight_decay=5e-4,
    exemplar=_PAPER_VIEW,
    search=_PAPER_VIEW,
    objective=Objective(follow_shift=False),
    checkpoint_every=6650,
    validation_batches=128,
)

SHIPPED = Recipe(
    steps=16_000,
    weight_decay=0.15,
    exemplar=View(scale=0.05, stretch=0.05, rotation=0.1, tone=0.2, blur=1.5, noise=6.0),
    search=View(
        shift=12.0,
        scale=0.05,
        stretch=0.15,
        rotation=0.4,
        elastic=5.0,
        mirror=0.05,
        tone=0.35,
        blur=3.5,
        noise=8.0,
    ),
    scene=Scene(
        flip=0.5,
        transpose=0.1,
        recolour=0.3,
        grey=0.35,
        thermal=0.3,
        tiny=0.2,
        clutter=0.9,
        background=0.5,
        rival=0.35,
        occluder=0.35,
    ),
    objective=Objective(mismatch_weight=0.1, position_weight=0.3, zoom_weight=0.3),
)

RECIPES = {
    "paper": PAPER,
    "shipped": SHIPPED,
    "shipped-light": replace(SHIPPED, backbone="light", steps=10_000, learning_rate=3e-3),
    BOX_HEAD: Recipe(
        backbone=BOX_HEAD,
        precision="float32",
        optimiser="muon",
        steps=16_000,
        batch_size=32,
        learning_rate=2e-3,
        weight_decay=0.03,
        frame_gap=30,
        exemplar=View(rotation=0.3, elastic=2.0, tone=0.2, blur=0.8, noise=5.0),
        search=View(
            shift=10.0,
            scale=0.3,
            stretch=0.3,
            rotation=0.9,
            elastic=4.5,
            mirror=0.2,
            tone=0.35,
            blur=2.0,
            noise=7.0,
        ),
        scene=replace(SHIPPED.scene, grey=0.45, clutter=0.0, background=0.15, rival=0.2),
        checkpoint_every=2000,
        validation_batches=32,
    ),
    "thermal": replace(
        SHIPPED,
        steps=2000,
        learning_rate=2e-4,
        scene=replace(SHIPPED.scene, grey=1.0, thermal=0.2),
        checkpoint_every=500,
        needs_weights=True,
    ),
    "smoke": replace(
        SHIPPED,
        backbone="light",
        precision="float32",
        steps=150,
        batch_size=8,
        search_side=191,
        report_every=10,
        checkpoint_every=50,
        validation_batches=2,
    ),
}
