"""Other libraries' trackers, behind the same two calls as ours. They need the `peers` extra."""

from collections.abc import Callable

import numpy as np

Step = Callable[[np.ndarray], object]


def dlib_dsst(frame: np.ndarray, box: np.ndarray) -> Step:
    import dlib

    x, y, width, height = box
    tracker = dlib.correlation_tracker()
    tracker.start_track(frame, dlib.drectangle(x, y, x + width - 1, y + height - 1))
    return lambda frame: (tracker.update(frame), tracker.get_position())


def opencv_csrt(frame: np.ndarray, box: np.ndarray) -> Step:
    import cv2

    tracker = cv2.TrackerCSRT.create()  # type: ignore[attr-defined,unused-ignore]
    tracker.init(frame, [round(value) for value in box])
    return tracker.update


PEERS: dict[str, Callable[[np.ndarray, np.ndarray], Step]] = {
    "dlib": dlib_dsst,
    "csrt": opencv_csrt,
}
WANTS_BGR = {"csrt"}
