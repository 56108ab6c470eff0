import jax
import numpy as np
import pytest
from scipy import ndimage

import tcoot_jax as tj
from tcoot_jax.evaluation.metrics import overlap
from tcoot_jax.trackers import network


def zoomed(frame, centre, factor):
    origin = np.array(centre[::-1]) - 0.5
    return ndimage.affine_transform(frame, [1 / factor] * 2, origin * (1 - 1 / factor), order=1)


@pytest.mark.parametrize("name", ["staple", "dsst"])
@pytest.mark.parametrize("rate", [1.02, 0.98])
def test_the_scale_filter_follows_a_zoom(clip, name, rate):
    frame, box = clip[0][0], clip[1][0]
    video = [zoomed(frame, box[:2] + box[2:] / 2, rate**step) for step in range(16)]
    np.testing.assert_allclose(
        tj.track(video, box, name).boxes[-1, 2:], box[2:] * rate**15, rtol=0.05
    )


@pytest.mark.parametrize("name", ["staple", "dsst", "tcoot"])
def test_blank_frames_are_lost_and_leave_the_box_alone(clip, name):
    frames, boxes = clip
    track = tj.track([*frames[:3], *np.zeros_like(frames[:4]), frames[3]], boxes[0], name)
    assert track.lost.tolist() == [False] * 3 + [True] * 4 + [False]
    assert (track.boxes[3:7] == track.boxes[2]).all()
    assert overlap(track.boxes[-1:], boxes[3:4]) > 0.8


@pytest.mark.parametrize(
    "options", [{"scales": 5}, {"weights": "light"}, {"precision": "bfloat16"}], ids=str
)
def test_siamfc_options_track(clip, options):
    frames, boxes = clip
    track = tj.track(frames[:16:5], boxes[0], tj.make("siamfc", **options))
    assert overlap(track.boxes, boxes[:16:5]).min() > 0.7


def multiplications(backbone):
    total, side, inputs = 0, network.SEARCH_SIDE, 3
    for channels, kernel, stride, groups, pool in network.BACKBONES[backbone]:
        side = (side - kernel) // stride + 1
        total += side**2 * kernel**2 * inputs * channels // groups
        side, inputs = (side - 3) // 2 + 1 if pool else side, channels
    assert side == 22
    return total


def test_the_light_backbone_does_a_tenth_of_the_arithmetic():
    assert multiplications("light") * 10 <= multiplications("alexnet")


def test_normalisation_is_batch_norm_then_relu_then_pooling():
    import flax.linen as nn

    images = np.random.default_rng(0).normal(3, 2, (2, 9, 9, 3)).astype(np.float32)
    variables = {
        "params": {"scale": np.float32([2, -1, 0.5]), "bias": np.float32([0, 2, -1])},
        "batch_stats": {"mean": np.zeros(3, np.float32), "var": np.ones(3, np.float32)},
    }

    def ours(images):
        return network.Normalisation(pool=True).apply(
            variables, images, True, mutable="batch_stats"
        )

    def plain(images):
        norm = nn.BatchNorm(False, momentum=0.95, epsilon=1e-6)
        normal, statistics = norm.apply(variables, images, mutable="batch_stats")
        return nn.max_pool(nn.relu(normal), (3, 3), (2, 2)), statistics

    found, wanted = (
        (layer(images), jax.grad(lambda x, layer=layer: (layer(x)[0] ** 2).sum())(images))
        for layer in (ours, plain)
    )
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-4), found, wanted)
