"""Our trackers beside their peers on real sequences, frame by frame, from decoded frames.

The trackers take turns on each sequence, so that a noisy machine slows all alike. A way is `live`,
`loop` (the jitted step, which compiles for every frame size) or `track` (the whole call, from the
image files); `decoding` is those files alone.
"""

import argparse
from collections import defaultdict
from functools import partial

import numpy as np

import tcoot_jax as tj
from eval.peers import as_taken_by
from eval.runs import Clip, add_clip_flags, load_clips
from eval.speed.interfaces import make, read, start_live, start_loop
from eval.speed.timing import hardware, latencies, seconds
from tcoot_jax.cli.failure import reporting_errors
from tcoot_jax.runtime.cache import enable_compilation_cache

PEER_OF = {
    "staple": "dlib",
    "dsst": "dlib",
    "kcf": "opencv-kcf",
    "tcoot": "csrt",
    "tcoot-lt": "csrt",
    "tld": "opencv-tld",
    "tld-pso": "opencv-tld",
    "siamfc": "pytorch",
}


def time_clip(name: str, way: str, clip: Clip, frames: list[np.ndarray]) -> list[float]:
    """The seconds of each frame after the first. A whole call is spread evenly over them."""
    box, steps = clip.truth[0].astype(np.float32), len(frames) - 1
    if way == "decoding":
        return [seconds(partial(read, clip.source)) / steps] * steps
    if way == "track":
        tj.track(frames[:2], box, make(name))
        return [seconds(partial(tj.track, clip.source, box, make(name))) / steps] * steps
    first, *rest = [as_taken_by(name, frame) for frame in frames]
    start = start_live if way == "live" else start_loop
    start(name, first, box)(first)
    return latencies(start(name, first, box), rest)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m eval.speed.sequences", description=__doc__)
    add_clip_flags(parser)
    parser.add_argument("--tracker", nargs="+", choices=PEER_OF, default=list(PEER_OF))
    parser.add_argument("--way", nargs="+", choices=["live", "loop", "track"], default=["live"])
    parser.add_argument("--alone", action="store_true", help="leave out the peers")
    arguments = parser.parse_args()
    with reporting_errors("eval.speed.sequences"):
        clips = load_clips(arguments)
    peers = {} if arguments.alone else {name: PEER_OF[name] for name in arguments.tracker}
    runs = [(name, way) for name in arguments.tracker for way in arguments.way]
    runs += [(peer, "loop") for peer in dict.fromkeys(peers.values())]
    runs += [("", "decoding")] * ("track" in arguments.way)

    enable_compilation_cache()
    spent: dict[tuple[str, str], list[float]] = defaultdict(list)
    for clip in clips:
        frames = [picture.pixels.squeeze() for picture in clip.source]
        for run in runs:
            spent[run] += time_clip(*run, clip, frames)
    print(f"{hardware()}; {len(spent[runs[0]])} frames of {len(clips)} sequences")
    for (name, way), each in spent.items():
        line = f"{name:10} {way:8} {1000 * np.mean(each):7.2f} ms {1 / np.mean(each):6.0f} frames/s"
        if way in ("live", "loop"):
            median, p99, slowest = 1000 * np.percentile(each, [50, 99, 100])
            line += f", median {median:.2f}, 99 % {p99:.1f}, slowest {slowest:.0f} ms"
        if name in peers:
            line += f"; {sum(spent[peers[name], 'loop']) / sum(each):.2f} × {peers[name]}"
        print(line)


if __name__ == "__main__":
    main()
