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


PEERS: dict[str, Callable[[np.ndarray, np.ndarray], Step]] = {
    "dlib": dlib_dsst,
    "csrt": partial(opencv, "TrackerCSRT"),
    "opencv-kcf": partial(opencv, "TrackerKCF"),
    "opencv-tld": partial(opencv, "legacy.TrackerTLD"),
}


def as_taken_by(name: str, frame: np.ndarray) -> np.ndarray:
    """OpenCV wants BGR, and its KCF fails on frames with one channel."""
    if name == "opencv-kcf" and frame.ndim == 2:
        return np.dstack([frame] * 3)
    swap = name in PEERS and name != "dlib" and frame.ndim == 3
    return np.ascontiguousarray(frame[..., ::-1]) if swap else frame
