"""Any tracker as one of the `got10k` toolkit's. This needs the `got10k` extra."""

import numpy as np
from got10k.trackers import Tracker as ToolkitTracker
from jaxtyping import Float
from PIL import Image

from tcoot_jax.evaluation.running import is_random
from tcoot_jax.ops.boxes import BoxLike
from tcoot_jax.runtime.live import Live
from tcoot_jax.runtime.registry import resolve
from tcoot_jax.trackers.protocol import Tracker


class Got10kTracker(ToolkitTracker):
    """Boxes come back in whatever coordinates the toolkit gave the first.

    Args:
        tracker: A name, or a tracker from `make` or of your own.
        name: The toolkit's folder for its results, which it reuses by this name alone.
        first_pixel: What the benchmark calls the first row and column: 1 for OTB.
        seed: Each start takes the next seed, so that a random tracker's repetitions differ.
    """

    def __init__(
        self,
        tracker: str | Tracker = "tcoot",
        name: str | None = None,
        first_pixel: int = 0,
        seed: int = 0,
    ) -> None:
        self._tracker, self._seed = resolve(tracker), seed
        self._offset = np.array([first_pixel, first_pixel, 0, 0])
        name = name or (tracker if isinstance(tracker, str) else type(tracker).__name__)
        super().__init__(name, is_deterministic=not is_random(self._tracker))

    def init(self, image: Image.Image, box: BoxLike) -> None:
        self._live = Live(self._tracker, capacity=1, seed=self._seed)
        self._target = self._live.add(np.asarray(image), np.asarray(box) - self._offset)
        self._seed += 1

    def update(self, image: Image.Image) -> Float[np.ndarray, "4"]:
        return np.add(self._live.update(np.asarray(image))[self._target].box, self._offset)
