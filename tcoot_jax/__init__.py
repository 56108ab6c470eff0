"""Single-object tracking in thermal and colour video, as pure JAX functions.

Names are imported on first use, so `import tcoot_jax` does not load JAX.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tcoot_jax import ops, testing
    from tcoot_jax.errors import InputError
    from tcoot_jax.evaluation.datasets import Dataset, load_dataset
    from tcoot_jax.evaluation.report import Report
    from tcoot_jax.evaluation.running import evaluate, sweep
    from tcoot_jax.evaluation.scoring import score
    from tcoot_jax.ops.frames import Frame, stack_frames
    from tcoot_jax.runtime.live import Live
    from tcoot_jax.runtime.registry import make
    from tcoot_jax.runtime.tracking import Track, track, track_many
    from tcoot_jax.trackers.protocol import Estimate, Half, Sighting, Tracker
    from tcoot_jax.trackers.switch import Decision, Switch

__version__ = "0.1.0"
__all__ = [
    "Dataset",
    "Decision",
    "Estimate",
    "Frame",
    "Half",
    "InputError",
    "Live",
    "Report",
    "Sighting",
    "Switch",
    "Track",
    "Tracker",
    "evaluate",
    "load_dataset",
    "make",
    "ops",
    "score",
    "stack_frames",
    "sweep",
    "testing",
    "track",
    "track_many",
]

_HOMES = {
    "errors": ("InputError",),
    "evaluation.datasets": ("Dataset", "load_dataset"),
    "evaluation.report": ("Report",),
    "evaluation.running": ("evaluate", "sweep"),
    "evaluation.scoring": ("score",),
    "ops.frames": ("Frame", "stack_frames"),
    "runtime.live": ("Live",),
    "runtime.registry": ("make",),
    "runtime.tracking": ("Track", "track", "track_many"),
    "trackers.protocol": ("Estimate", "Half", "Sighting", "Tracker"),
    "trackers.switch": ("Decision", "Switch"),
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    return import_module(f"{__name__}.{name}")


def __dir__() -> list[str]:
    return __all__
