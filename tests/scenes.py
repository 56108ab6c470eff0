"""Synthetic footage in which a textured target comes and goes."""

import numpy as np
from scipy import ndimage


def texture(random, shape, *grains):
    layers = [ndimage.gaussian_filter(random.normal(size=shape), grain) for grain in grains]
    return sum(layer / layer.std() for layer in layers) / len(layers) ** 0.5


def film(boxes, seed=0, shape=(240, 320), background=None):
    """Frames with the target in each box, or nowhere if the box is NaN."""
    random = np.random.default_rng(seed)
    if background is None:
        background = 110 + 22 * texture(random, shape, 2, 6)
    target = 140 + 55 * texture(random, (64, 64), 5)
    rows, columns = np.indices(background.shape) + 0.5
    for x, y, width, height in boxes:
        frame = background + random.normal(0, 2, background.shape)
        inside = (columns >= x) & (columns < x + width) & (rows >= y) & (rows < y + height)
        places = (rows[inside] - y) / height * 64 - 0.5, (columns[inside] - x) / width * 64 - 0.5
        frame[inside] = ndimage.map_coordinates(target, places, order=1, mode="nearest")
        yield frame.clip(0, 255).astype(np.uint8)


def absence(side, growth, leaving="vanishes", elsewhere=(190, 140)):
    """Boxes for 30 frames in view, 25 on which it leaves and is away, and 20 back elsewhere."""
    steps = np.arange(30)[:, None]
    before = np.array([80, 50, side, 1.2 * side]) + steps * [-1.5, 0.5, 0, 0]
    away = np.full((25, 4), np.nan)
    if leaving == "walks out":
        away = before[-1] + (steps[:25] + 1) * [-0.1 * side - 2, 0, 0, 0]
        away[away[:, 0] + side <= 0] = np.nan
    back = np.array([*elsewhere, growth * side, growth * 1.2 * side]) + steps[:20] * [1, -1, 0, 0]
    return np.concatenate([before, away, back])
