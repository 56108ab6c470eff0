"""A slow detector and a fast tracker: the detector adds, corrects and removes `Live`'s targets.

python -m examples.detector_loop
"""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

import tcoot_jax as tj
from tcoot_jax.evaluation.metrics import overlap

DETECT_EVERY = 10
SAME_OBJECT = 0.1  # the least overlap of a detection with its target
GOOD_ENOUGH = 0.6  # below this overlap, the target is corrected
PATIENCE = 2  # detections in a row that may miss a target


def camera() -> Iterator[np.ndarray]:
    """Radiometric counts. One animal stands up on frame 35; another comes on 15 and goes on 45."""
    random = np.random.default_rng(0)
    ground = 7000 + 200 * ndimage.gaussian_filter(random.normal(size=(240, 320)), 4)
    for number in range(70):
        heat = np.zeros_like(ground)
        left, top = 30 + 2 * number, 100 if number < 35 else 78
        heat[top:120, left : left + 30] = 300
        if 15 <= number < 45:
            heat[180:204, 280 - number : 296 - number] = 250
        noise = random.normal(0, 3, ground.shape)
        yield (ground + ndimage.gaussian_filter(heat, 1) + noise).astype(np.uint16)


def detect(frame: np.ndarray) -> np.ndarray:
    """Boxes around whatever is warm. Put your own detector here."""
    blobs = ndimage.find_objects(ndimage.label(frame > np.median(frame) + 125)[0])
    boxes = [(x.start, y.start, x.stop - x.start, y.stop - y.start) for y, x in blobs]
    return np.array(boxes, float).reshape(-1, 4)


def match(estimates: dict[int, tj.Estimate], boxes: np.ndarray) -> dict[int, tuple[int, float]]:
    """For each target that has a detection, its index and their overlap."""
    rows = [overlap(np.tile(each.box, (len(boxes), 1)), boxes) for each in estimates.values()]
    overlaps, targets = np.reshape(rows, (len(rows), len(boxes))), list(estimates)
    return {
        targets[row]: (column, overlaps[row, column])
        for row, column in zip(*linear_sum_assignment(overlaps, maximize=True), strict=True)
        if overlaps[row, column] >= SAME_OBJECT
    }


def run() -> Iterator[tuple[int, int, str]]:
    """Yield (frame, target, action) for each of the detector's decisions."""
    live = tj.Live("staple")
    misses: dict[int, int] = {}
    for number, frame in enumerate(camera()):
        estimates = live.update(frame)
        if number % DETECT_EVERY:
            continue
        boxes = detect(frame)
        matches = match(estimates, boxes)
        for target, estimate in estimates.items():
            misses[target] = 0 if target in matches else misses.get(target, 0) + 1
            if misses[target] >= PATIENCE:
                live.remove(target)
                del misses[target]
                yield number, target, "removed"
            elif target in matches and (estimate.lost or matches[target][1] < GOOD_ENOUGH):
                live.reset(target, frame, boxes[matches[target][0]])
                yield number, target, "corrected"
        unclaimed = np.delete(boxes, [index for index, _ in matches.values()], axis=0)
        for target in live.add_many(frame, unclaimed):
            yield number, target, "added"


if __name__ == "__main__":
    for number, target, action in run():
        print(f"frame {number}: target {target} {action}")
