"""How well confidence tells a box on its target (IoU > 0.5) from one off it (IoU < 0.1, or absent).

Frames in between, and each track's first, are left out. `--fit` gives a tracker's `Calibration`.
"""

import argparse
from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float
from scipy import optimize, special, stats

from eval.runs import Clip, add_flags, load_clips, tracks
from tcoot_jax.cli.failure import reporting_errors
from tcoot_jax.errors import InputError
from tcoot_jax.evaluation.metrics import overlap
from tcoot_jax.runtime.tracking import Track
from tcoot_jax.trackers.confidence import Calibration

ON, OFF = 0.5, 0.1
RIDGE = 0.01
"""Frames of one sequence are alike, so there is far less data than it seems."""


def roc_area(scores: Float[np.ndarray, "frames"], on: Bool[np.ndarray, "frames"]) -> float:
    """The chance that a frame on target scores above one off it. NaN without both kinds."""
    if on.all() or not on.any():
        return np.nan
    return stats.mannwhitneyu(scores[on], scores[~on]).statistic / on.sum() / (~on).sum()


def calibration_error(
    confidence: Float[np.ndarray, "frames"], on: Bool[np.ndarray, "frames"]
) -> float:
    """The mean gap between confidence and the share on target, in ten bins of confidence."""
    bins = np.minimum(10 * confidence, 9).astype(int)
    return np.abs(np.bincount(bins, confidence - on)).sum() / len(on)


def fit(evidence: dict[str, Float[np.ndarray, "frames"]], on: np.ndarray) -> Calibration:
    """Logistic regression. More of any evidence may only raise the confidence."""
    values = np.stack(list(evidence.values()), axis=1).astype(float)
    mean, spread = values.mean(axis=0), values.std(axis=0) + 1e-9
    standard = (values - mean) / spread

    def loss(terms: np.ndarray) -> float:
        odds = terms[0] + standard @ terms[1:]
        misfit = -special.log_expit(np.where(on, odds, -odds)).mean()
        return misfit + RIDGE / 2 * terms[1:] @ terms[1:]

    bounds = [(None, None)] + [(0, None)] * len(evidence)
    bias, *slopes = optimize.minimize(loss, np.zeros(len(bounds)), bounds=bounds).x
    weights = slopes / spread
    rounded = dict(zip(evidence, weights.round(2).tolist(), strict=True))
    return Calibration(round(float(bias - weights @ mean), 2), rounded)


def decided(
    runs: Sequence[tuple[Clip, Track]], names: Sequence[str], candidates: bool = False
) -> tuple[dict[str, np.ndarray], Bool[np.ndarray, "frames"]]:
    """The named values, and whether the box was on target, for the frames where that is clear."""
    columns: dict[str, list[np.ndarray]] = {name: [] for name in names}
    verdicts = []
    for clip, track in runs:
        boxes = track.info.get("candidate", track.boxes) if candidates else track.boxes
        overlaps = np.nan_to_num(overlap(boxes, clip.truth))[1:]
        clear = (overlaps > ON) | (overlaps < OFF)
        verdicts.append(overlaps[clear] > ON)
        known = {"confidence": track.confidence, "lost": track.lost} | track.info
        for name in names:
            if name not in known:
                raise InputError(f"no evidence {name!r}; there is {', '.join(known)}")
            columns[name].append(known[name][1:][clear])
    return {name: np.concatenate(columns[name]) for name in names}, np.concatenate(verdicts)


def summary(runs: Sequence[tuple[Clip, Track]]) -> str:
    values, on = decided(runs, ("confidence", "lost"))
    confidence, lost = values.values()
    caught = (lost & ~on).sum()
    return (
        f"{len(on):7d} {(~on).mean():5.2f} {roc_area(confidence, on):6.3f}"
        f" {calibration_error(confidence, on):6.3f}"
        f" {caught / (lost.sum() or np.nan):10.2f} {caught / ((~on).sum() or np.nan):10.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m eval.confidence", description=__doc__)
    add_flags(parser)
    parser.add_argument("--fit", nargs="+", metavar="NAME", help="entries of `info` to weigh")
    arguments = parser.parse_args()
    with reporting_errors("eval.confidence"):
        clips = load_clips(arguments)
        for tracker in arguments.tracker:
            found = tracks(tracker, clips, arguments.starts, arguments.keep)
            runs = [(clip, each) for clip, own in zip(clips, found, strict=True) for each in own]
            if arguments.fit:
                print(tracker, fit(*decided(runs, arguments.fit, candidates=True)))
                continue
            print(f"{tracker:24} frames   off    ROC  error lost → off off → lost")
            for group in arguments.sets:
                if own_runs := [run for run in runs if run[0].group == group]:
                    print(f"{group:23}", summary(own_runs))
            print(f"{'pooled':23}", summary(runs))


if __name__ == "__main__":
    main()
