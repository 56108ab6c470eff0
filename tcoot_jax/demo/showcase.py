"""Track the synthetic scene with Staple and TCOOT, and show what happened."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from tcoot_jax.demo.scene import Scene
from tcoot_jax.evaluation.metrics import overlap, scores
from tcoot_jax.io.atomic import replacing
from tcoot_jax.io.drawing import COLOURS, Mark, annotate
from tcoot_jax.io.video import video_writer
from tcoot_jax.runtime.tracking import Track, track

TCOOT_COLOUR, STAPLE_COLOUR, SIAMFC_COLOUR = COLOURS[:3]


class Outcome(NamedTuple):
    scores: dict[str, dict[str, float]]
    frames: int
    handed_over: int
    video: Path
    plot: Path


def run_demo(out: Path, progress: bool = False) -> Outcome:
    """Write `demo.mp4` and `dispersion.png` into `out`."""
    out.mkdir(parents=True, exist_ok=True)
    scene = Scene()
    frames = list(scene)
    tracks = {
        name: track(frames, scene.boxes[0], name, progress=progress) for name in ("staple", "tcoot")
    }
    led = tracks["tcoot"].info["offline_led"]
    video, plot = out / "demo.mp4", out / "dispersion.png"

    with video_writer(video, 25) as write:
        for frame, staple, tcoot, handed_over in zip(
            frames, tracks["staple"].boxes, tracks["tcoot"].boxes, led, strict=True
        ):
            leader = (
                ("TCOOT: SiamFC leads", SIAMFC_COLOUR) if handed_over else ("TCOOT", TCOOT_COLOUR)
            )
            marks = [Mark(staple, "Staple", STAPLE_COLOUR, below=True), Mark(tcoot, *leader)]
            write(annotate(frame[..., None], marks))
    with replacing(plot) as partial:
        _figure(tracks, scene.boxes).savefig(partial, dpi=130)

    results = {name: scores(each.boxes, scene.boxes) for name, each in tracks.items()}
    return Outcome(results, len(frames), int(led.sum()), video, plot)


def _figure(tracks: dict[str, Track], truth: np.ndarray) -> Figure:
    figure = Figure(figsize=(9, 5), layout="constrained")
    above, below = figure.subplots(2, sharex=True, height_ratios=(3, 2))
    info, numbers = tracks["tcoot"].info, np.arange(len(truth))
    above.plot(numbers[1:], info["dispersion"][1:], "black", label="dispersion D")
    above.plot(numbers[1:], info["threshold"][1:], "--", color="crimson", label="threshold T")
    for order, number in enumerate(np.flatnonzero(info["offline_led"])):
        label = None if order else "SiamFC leads"
        above.axvspan(
            number - 0.5, number + 0.5, color=SIAMFC_COLOUR, alpha=0.45, lw=0, label=label
        )
    above.set(title="TCOOT hands a frame to SiamFC when D reaches T", ylabel="dispersion")
    below.plot(overlap(tracks["staple"].boxes, truth), color=STAPLE_COLOUR, label="Staple")
    below.plot(overlap(tracks["tcoot"].boxes, truth), color="seagreen", label="TCOOT")
    below.set(
        xlabel="frame", ylabel="overlap with the truth", xlim=(0, len(truth)), ylim=(-0.03, 1)
    )
    for axes in (above, below):
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
        axes.spines[["top", "right"]].set_visible(False)
    return figure
