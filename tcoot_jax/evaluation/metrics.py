"""OTB's one-pass measures. Frames where the target is absent are left out."""

from typing import TypeAlias

import numpy as np
from jaxtyping import Float

Boxes: TypeAlias = Float[np.ndarray, "frames 4"]

OVERLAP_THRESHOLDS = np.linspace(0, 1, 21)
PRECISION_PIXELS = 20


def overlap(found: Boxes, truth: Boxes) -> Float[np.ndarray, "frames"]:
    """Intersection over union."""
    near = np.maximum(found[:, :2], truth[:, :2])
    far = np.minimum(found[:, :2] + found[:, 2:], truth[:, :2] + truth[:, 2:])
    shared = np.maximum(far - near, 0).prod(axis=1)
    union = found[:, 2:].prod(axis=1) + truth[:, 2:].prod(axis=1) - shared
    return np.minimum(shared / union, 1)


def centre_error(found: Boxes, truth: Boxes) -> Float[np.ndarray, "frames"]:
    return np.linalg.norm(found[:, :2] - truth[:, :2] + (found[:, 2:] - truth[:, 2:]) / 2, axis=1)


def scores(found: Boxes, truth: Boxes) -> dict[str, float]:
    """Success AUC, the mean share of overlaps above 0, 0.05, …, 1; and precision at 20 pixels."""
    present = np.isfinite(truth).all(axis=1)
    found, truth = found[present], truth[present]
    return {
        "success": float(np.mean(overlap(found, truth)[:, None] > OVERLAP_THRESHOLDS)),
        "precision": float(np.mean(centre_error(found, truth) <= PRECISION_PIXELS)),
    }
