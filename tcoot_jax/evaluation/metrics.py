"""How far each frame's result is from its label. A frame without either gives NaN."""

from typing import TypeAlias

import numpy as np
from jaxtyping import Float

from tcoot_jax.io.labels import Regions, is_box

Boxes: TypeAlias = Float[np.ndarray, "frames 4"]
PerFrame: TypeAlias = Float[np.ndarray, "frames"]

OVERLAP_THRESHOLDS = np.linspace(0, 1, 21)
PIXEL_THRESHOLDS = np.arange(51)
NORMALISED_THRESHOLDS = np.arange(51) / 100
QUOTED = 20
"""Both precisions are quoted at this index of their thresholds: 20 pixels, and 0.20."""


def overlap(found: Boxes, truth: Boxes) -> PerFrame:
    """Intersection over union."""
    near = np.maximum(found[:, :2], truth[:, :2])
    far = np.minimum(found[:, :2] + found[:, 2:], truth[:, :2] + truth[:, 2:])
    shared = np.maximum(far - near, 0).prod(axis=1)
    union = found[:, 2:].prod(axis=1) + truth[:, 2:].prod(axis=1) - shared
    return np.minimum(shared / np.maximum(union, 1e-12), 1)


def region_overlap(found: Regions, truth: Regions, image_size: tuple[int, int] | None) -> PerFrame:
    """VOT's overlap: of polygons where there are any, and of the parts inside the image."""
    if found.polygons is None and truth.polygons is None:
        return overlap(cut(found.boxes, image_size), cut(truth.boxes, image_size))
    import shapely

    both = is_box(found.boxes) & is_box(truth.boxes)
    shapes = [shapely.make_valid(shapely.polygons(corners(each)[both])) for each in (found, truth)]
    if image_size:
        shapes = [shapely.intersection(each, shapely.box(0, 0, *image_size)) for each in shapes]
    shared = shapely.area(shapely.intersection(*shapes))
    overlaps = np.full(len(both), np.nan)
    overlaps[both] = shared / np.maximum(shapely.area(shapes).sum(axis=0) - shared, 1e-12)
    return overlaps


def centre_error(found: Boxes, truth: Boxes) -> PerFrame:
    return np.linalg.norm(_offsets(found, truth), axis=1)


def normalised_error(found: Boxes, truth: Boxes) -> PerFrame:
    """The centre's error, in widths and heights of the label."""
    return np.linalg.norm(_offsets(found, truth) / truth[:, 2:], axis=1)


def scores(found: Boxes, truth: Boxes) -> dict[str, float]:
    """One track's success AUC and precision at 20 pixels, over the frames that have the target."""
    present = is_box(truth)
    found, truth = found[present], truth[present]
    return {
        "success": float(np.mean(overlap(found, truth)[:, None] > OVERLAP_THRESHOLDS)),
        "precision": float(np.mean(centre_error(found, truth) <= PIXEL_THRESHOLDS[QUOTED])),
    }


def cut(boxes: Boxes, image_size: tuple[int, int] | None) -> Boxes:
    """The parts inside the image."""
    if not image_size:
        return boxes
    near = np.clip(boxes[:, :2], 0, image_size)
    return np.hstack([near, np.clip(boxes[:, :2] + boxes[:, 2:], 0, image_size) - near])


def corners(regions: Regions) -> Float[np.ndarray, "frames 4 2"]:
    """Each row's polygon, or else its box as one."""
    boxes = regions.boxes[:, None]
    upright = boxes[..., :2] + boxes[..., 2:] * np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    if regions.polygons is None:
        return upright
    return np.where(np.isnan(regions.polygons + upright), upright, regions.polygons)


def _offsets(found: Boxes, truth: Boxes) -> Float[np.ndarray, "frames 2"]:
    return found[:, :2] - truth[:, :2] + (found[:, 2:] - truth[:, 2:]) / 2
