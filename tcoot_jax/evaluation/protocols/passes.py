"""OTB's protocols, which never restart a tracker: one pass, TRE and SRE."""

import dataclasses
from typing import Any

import numpy as np

from tcoot_jax.errors import InputError
from tcoot_jax.evaluation import metrics
from tcoot_jax.evaluation.metrics import QUOTED, Boxes, PerFrame
from tcoot_jax.evaluation.protocols.base import (
    Curve,
    Mask,
    Measure,
    Protocol,
    Run,
    Start,
    Tally,
    ratio,
)
from tcoot_jax.evaluation.sequences import Sequence
from tcoot_jax.io.labels import is_box

MEASURES = (
    Measure("success", "Success AUC"),
    Measure("precision", "Precision"),
    Measure("normalised_precision", "Norm. precision"),
    Measure("ao", "AO"),
    Measure("sr50", "SR 0.5"),
    Measure("sr75", "SR 0.75"),
)
CURVES = {
    "success": ("Success", "overlap threshold", metrics.OVERLAP_THRESHOLDS),
    "precision": ("Precision", "centre error threshold, pixels", metrics.PIXEL_THRESHOLDS),
    "normalised_precision": (
        "Normalised precision",
        "centre error threshold, in sizes of the target",
        metrics.NORMALISED_THRESHOLDS,
    ),
}
SHORTEST_RUN = 20
"""TRE's last run has at least this many frames."""


class OnePass(Protocol):
    """Start from the first label, and track to the end."""

    name = "ope"
    title = "one pass"

    @property
    def measures(self) -> tuple[Measure, ...]:
        return tuple(sorted(MEASURES, key=lambda measure: measure.name != self.rules.ranked_by))

    @property
    def method(self) -> dict[str, Any]:
        return dataclasses.asdict(self.rules) | {
            "description": f"Rules: {self.rules.description}. Precision is at 20 pixels and"
            " normalised precision at 0.20. AO and SR pool the frames that have the target,"
            " without each run's first."
        }

    def tally(self, sequence: Sequence, runs: list[Run], frames: Mask) -> Tally:
        columns = zip(*(self._errors(sequence, run, frames) for run in runs), strict=True)
        overlaps, errors, normalised, later = map(np.concatenate, columns)
        hits = {
            "success": overlaps[:, None] > metrics.OVERLAP_THRESHOLDS,
            "precision": errors[:, None] <= metrics.PIXEL_THRESHOLDS,
            "normalised_precision": normalised[:, None] <= metrics.NORMALISED_THRESHOLDS,
        }
        tally = {"overlap": later.sum(), "frames": len(later)}
        tally |= {"sr50": (later > 0.5).sum(), "sr75": (later > 0.75).sum()}
        for name, hit in hits.items():
            counted = hit.any() if self.rules.matlab_quirks else len(hit) > 0
            weight = len(hit) if self.rules.pooled else int(counted)
            tally |= {name: weight * hit.sum(axis=0) / max(len(hit), 1), f"{name} weight": weight}
            tally["sequences"] = int(len(hit) > 0)
        return tally

    def measure(self, total: Tally) -> dict[str, Any]:
        success, precision, normalised = (self._curve(total, name) for name in CURVES)
        return {
            "success": success.mean(axis=-1),
            "precision": precision[..., QUOTED],
            "normalised_precision": normalised[..., QUOTED],
            "normalised_precision_auc": normalised.mean(axis=-1),
            "ao": ratio(total["overlap"], total["frames"]),
            "sr50": ratio(total["sr50"], total["frames"]),
            "sr75": ratio(total["sr75"], total["frames"]),
        }

    def curves(self, total: Tally) -> dict[str, Curve]:
        return {
            name: Curve(title, x_label, "share of frames", name, x, self._curve(total, name), 0)
            for name, (title, x_label, x) in CURVES.items()
        }

    def overlaps(self, sequence: Sequence, run: Run) -> PerFrame:
        found, truth = self._boxes(sequence, run)
        if self.rules.cut_to_image and (size := sequence.image_size):
            found, truth = _pushed_inside(found, size), _pushed_inside(truth, size)
        judged = sequence.present[run.start(sequence) :]
        return np.where(judged, np.nan_to_num(metrics.overlap(found, truth)), np.nan)

    def _boxes(self, sequence: Sequence, run: Run) -> tuple[Boxes, Boxes]:
        """Every toolkit puts the label in place of the first result."""
        truth = sequence.boxes[run.start(sequence) :]
        found = np.vstack([truth[:1], run.regions.boxes[1:]])
        if self.rules.carry_forward:
            found = found[np.maximum.accumulate(np.arange(len(found)) * is_box(found))]
        return found, truth

    def _errors(self, sequence: Sequence, run: Run, frames: Mask) -> tuple[PerFrame, ...]:
        """The three errors of the frames that the curves count, and the overlaps that AO counts."""
        start, (found, truth) = run.start(sequence), self._boxes(sequence, run)
        overlaps = self.overlaps(sequence, run)
        errors = metrics.centre_error(found, truth), metrics.normalised_error(found, truth)
        present = frames[start:] & sequence.present[start:]
        later = present & (np.arange(len(truth)) > 0)
        pooled = overlaps[later]
        if self.rules.matlab_quirks:
            spoilt = ~(truth[:, :2] + sequence.first_pixel > 0).all(axis=1)
            overlaps[spoilt] = np.nan
            for error in errors:
                error[spoilt & ~sequence.hidden[start:]] = 0
        counted = frames[start:] if self.rules.count_absent else present
        counted = later if self.rules.pooled else counted
        return overlaps[counted], *(error[counted] for error in errors), pooled

    @staticmethod
    def _curve(total: Tally, name: str) -> Any:
        # If every sequence was left out for being all zero, so is the curve.
        weight = np.maximum(total[f"{name} weight"], total["sequences"] > 0)
        return ratio(total[name], np.expand_dims(weight, -1))


class TemporalRobustness(OnePass):
    """Twenty runs that start evenly along the sequence. Their frames are pooled."""

    name = kept_as = "tre"
    title = "temporal robustness (TRE)"
    runs_per_key = 20

    def starts(self, sequence: Sequence) -> list[Start]:
        eligible = np.flatnonzero(usable(sequence))
        count = int(np.sum(eligible <= len(sequence) - SHORTEST_RUN)) or 1
        gaps = self.runs_per_key - 1
        frames = eligible[[*(np.arange(gaps) * count // gaps), count - 1]]
        return [Start(sequence.boxes[frame], int(frame)) for frame in frames]

    def check(self, sequence: Sequence, run: Run) -> None:
        if not 0 <= run.start(sequence) < len(sequence):
            raise InputError(f"{len(run.regions.boxes)} results but {len(sequence)} labels")


class SpatialRobustness(OnePass):
    """Twelve runs from a disturbed first box: four shifts, four corners and four scales."""

    name = kept_as = "sre"
    title = "spatial robustness (SRE)"
    runs_per_key = 12

    def starts(self, sequence: Sequence) -> list[Start]:
        box = sequence.boxes[0]
        size, (right, down), (wider, taller) = box[2:], np.ceil(box[2:] / 10), box[2:] / 10
        changes = [[x, y, 0, 0] for x, y in ((-right, 0), (right, 0), (0, -down), (0, down))]
        changes += [[x, y, wider, taller] for y in (-taller, 0) for x in (-wider, 0)]
        changes += [[*(-share * size / 2), *(share * size)] for share in (-0.2, -0.1, 0.1, 0.2)]
        # Halves round upwards, as in MATLAB, even when floating point leaves them a hair short.
        boxes = metrics.cut(np.floor(box + np.array(changes) + 0.5 + 1e-9), sequence.image_size)
        return [
            Start(each if valid else box) for each, valid in zip(boxes, is_box(boxes), strict=True)
        ]


def usable(sequence: Sequence) -> Mask:
    """The frames that a run can start from. The first is for the engine to refuse."""
    frames = is_box(metrics.cut(sequence.boxes, sequence.image_size))
    frames[0] = True
    return frames


def _pushed_inside(boxes: Boxes, image_size: tuple[int, int]) -> Boxes:
    """As GOT-10k's toolkit bounds a box: one that overhangs the top or left is moved, not cut."""
    corner = np.clip(boxes[:, :2], 0, image_size)
    return np.hstack([corner, np.clip(boxes[:, 2:], 0, image_size - corner)])
