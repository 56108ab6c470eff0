"""Other libraries' trackers, behind the same two calls as ours. They need the `peers` extra."""

from collections.abc import Callable
from functools import partial
from operator import attrgetter

import numpy as np

Step = Callable[[np.ndarray], object]


def dlib_dsst(frame: np.ndarray, box: np.ndarray) -> Step:
    import dlib

    x, y, width, height = box
    tracker = dlib.correlation_tracker()
    tracker.start_track(frame, dlib.drectangle(x, y, x + width - 1, y + height - 1))
    return lambda frame: (tracker.update(frame), tracker.get_position())


def opencv(name: str, frame: np.ndarray, box: np.ndarray) -> Step:
    import cv2

    tracker = attrgetter(name)(cv2).create()
    tracker.init(frame, tuple(round(value) for value in box))
    return tracker.update


def pytorch(frame: np.ndarray, box: np.ndarray) -> Step:
    from eval.torch_siamfc import TorchTracker

    return TorchTracker(frame, box).update


PEERS: dict[str, Callable[[np.ndarray, np.ndarray], Step]] = {
    "dlib": dlib_dsst,
    "csrt": partial(opencv, "TrackerCSRT"),
    "opencv-kcf": partial(opencv, "TrackerKCF"),
    "opencv-tld": partial(opencv, "legacy.TrackerTLD"),
    "pytorch": pytorch,
}
NEEDS = dict.fromkeys(PEERS, "cv2") | {"dlib": "dlib", "pytorch": "torch"}
"""The module that each cannot run without."""


def as_taken_by(name: str, frame: np.ndarray) -> np.ndarray:
    """The peers take 8 bits alone. OpenCV's want BGR, and two fail on frames with one channel."""
    if name not in PEERS:
        return frame
    frame = frame.squeeze()
    if frame.dtype != np.uint8:
        frame = (255.0 * (frame - frame.min()) / np.ptp(frame)).astype(np.uint8)
    if frame.ndim == 2:
        return np.dstack([frame] * 3) if name in ("opencv-kcf", "pytorch") else frame
    return frame if name in ("dlib", "pytorch") else np.ascontiguousarray(frame[..., ::-1])
