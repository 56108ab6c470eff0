"""A tracker whose boxes can be worked out by hand, and small data sets for it."""

import jax
import jax.numpy as jnp
import numpy as np
from flax import struct

import tcoot_jax as tj
from tests.helpers import write_frames

BOX = [20, 20, 10, 10]
ABSENT = [np.nan] * 4


@struct.dataclass
class Drifter:
    """Moves right at a steady speed, whatever it sees, and grows less sure."""

    speed: float = 1.0
    doubt: float = 0.01

    def init(self, frame, box, key=None):
        return jnp.asarray(box, jnp.float32), jnp.ones(())

    def step(self, state, frame):
        box, confidence = state[0].at[0].add(self.speed), state[1] - self.doubt
        return (box, confidence), tj.Estimate(box, confidence, jnp.array(False), {})


@struct.dataclass
class Stumbler(Drifter):
    """Starts a random distance off."""

    def init(self, frame, box, key=None):
        return super().init(frame, jnp.asarray(box).at[1].add(5 * jax.random.uniform(key)))


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(",".join(map(str, np.ravel(row))) + "\n" for row in rows))
    return path


def blank(count, dtype=np.uint8):
    return np.zeros((count, 60, 80), dtype)


def write_sequence(folder, boxes, frames=True):
    """In the plain layout, where files and memory have the same coordinates."""
    write_rows(folder / "groundtruth.txt", boxes)
    if frames:
        write_frames(folder, blank(len(boxes)), "{:08d}.png")
    return folder


def score_boxes(folder, truth, found, rules=None, **options):
    """The report's row for lists of boxes, by sequence."""
    for name in truth:
        write_sequence(folder / "data" / name, truth[name], frames=False)
        write_rows(folder / "mine" / f"{name}.txt", found[name])
    dataset = tj.load_dataset(folder / "data", rules=rules)
    return tj.score(folder / "mine", dataset, **options)["mine"]
