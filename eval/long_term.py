"""Two studies of `tcoot-lt`: what each part is worth, and the weights of its `IDENTITY`.

A data set has few moments at which a target must be found again. So each sequence is also cut:
20 frames are shown and 40 are left out, in turn, which makes the target jump and change its look.
"""

import argparse
import itertools
from statistics import fmean

import numpy as np
from flax import struct

import tcoot_jax as tj
from eval.accuracy import measure
from eval.confidence import OFF, ON, fit
from eval.runs import Clip, add_clip_flags, load_clips
from tcoot_jax.cli.failure import reporting_errors
from tcoot_jax.evaluation.metrics import overlap
from tcoot_jax.io.sources import open_source
from tcoot_jax.ops.frames import FrameLike, as_frame
from tcoot_jax.options import parse_settings
from tcoot_jax.trackers.long_term.tracker import IDENTITY, LongTerm, LongTermState
from tcoot_jax.trackers.protocol import Estimate

SHOWN, SKIPPED = 20, 40

WITHOUT = {
    "nothing": "",
    "network-vote": "network_weight=0",
    "staple-vote": "staple_weight=0",
    "exemplar-learning": "exemplar_rate=0",
    "outline": "outline_share=0 outline_rate=0",
    "margin": "outline_margin=0",
    "sweep": "doubt_below=0",
    "detector": "bands=0 search_bands=0",
    "deletion": "deletion=false",
    "swarm-aspect": "aspect_rate=0",
}


def cut(clip: Clip) -> Clip:
    shown = np.arange(len(clip.truth)) % (SHOWN + SKIPPED) < SHOWN
    frames = [picture.pixels for picture in itertools.compress(clip.source, shown)]
    return Clip("cut", clip.name, open_source(frames), clip.truth[shown])


def ablate(clips: list[Clip], parts: list[str]) -> None:
    clips = clips + [cut(clip) for clip in clips]
    print("Without", *dict.fromkeys(clip.group for clip in clips), "all", sep=" | ")
    for part in parts:
        tracker = tj.make("tcoot-lt", **parse_settings(WITHOUT[part].split()))
        groups = measure(tracker, clips, keys=1, counted=[], small=0).values()
        scores = [[row["success"] for row in group.values()] for group in groups]
        means = map(fmean, [*scores, itertools.chain(*scores)])
        print(part, *(f"{mean:.3f}" for mean in means), sep=" | ", flush=True)


@struct.dataclass
class Examining(LongTerm):
    """Reports the tracked box and the sweep's on every frame, with their evidence."""

    def step(self, state: LongTermState, frame: FrameLike) -> tuple[LongTermState, Estimate]:
        state, estimate = super().step(state, frame)
        return state, estimate._replace(info=self.candidates(state, as_frame(frame)).info)


def fit_identity(clips: list[Clip]) -> None:
    clips = [cut(clip) for clip in clips]
    tracker = Examining(**vars(tj.make("tcoot-lt")))
    tracks = tj.track_many([(clip.source, clip.truth[0]) for clip in clips], tracker)
    info = {
        name: np.concatenate([each.info[name][1:] for each in tracks]) for name in tracks[0].info
    }
    truth = np.concatenate([clip.truth[1:] for clip in clips]).repeat(2, axis=0)
    overlaps = np.nan_to_num(overlap(info["candidate"].reshape(-1, 4), truth))
    clear = (overlaps > ON) | (overlaps < OFF)
    print(fit({name: info[name].ravel()[clear] for name in IDENTITY.weights}, overlaps[clear] > ON))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m eval.long_term", description=__doc__)
    parser.add_argument("study", choices=("ablation", "identity"))
    add_clip_flags(parser)
    parser.add_argument("--without", nargs="+", choices=WITHOUT, default=list(WITHOUT))
    arguments = parser.parse_args()
    with reporting_errors("eval.long_term"):
        clips = load_clips(arguments)
        if arguments.study == "ablation":
            ablate(clips, arguments.without)
        else:
            fit_identity(clips)


if __name__ == "__main__":
    main()
