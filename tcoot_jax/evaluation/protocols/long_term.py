"""VOT's long-term measures, which reward a tracker for knowing when its target is gone."""

import dataclasses
from collections.abc import Iterable
from typing import Any, Self

import numpy as np

from tcoot_jax.evaluation.metrics import PerFrame, region_overlap
from tcoot_jax.evaluation.protocols.base import Curve, Mask, Measure, Protocol, Run, Tally, ratio
from tcoot_jax.evaluation.sequences import Sequence
from tcoot_jax.io.labels import is_box

THRESHOLDS = 500
"""The most confidences that are tried, evenly spaced by rank."""


@dataclasses.dataclass(frozen=True)
class LongTerm(Protocol):
    """One pass, in which a box counts as reported if its confidence reaches a threshold.

    Precision is the mean overlap of the reported boxes. Recall is their summed overlap over the
    number of frames with the target. Both are averaged over sequences, and quoted at the threshold
    that gives the best F-score.
    """

    name = "longterm"
    title = "long-term"

    thresholds: tuple[float, ...] = ()

    @property
    def cuts_to_image(self) -> bool:
        return True

    @property
    def measures(self) -> tuple[Measure, ...]:
        return (
            Measure("f_score", "F-score"),
            Measure("precision", "Tracking precision"),
            Measure("recall", "Recall"),
        )

    @property
    def method(self) -> dict[str, Any]:
        return {
            "name": "vot-lt",
            "description": "Precision and recall are averaged over sequences, without the first"
            " frame, at the confidence threshold that gives each tracker its best F-score.",
        }

    def fitted(self, runs: Iterable[Run]) -> Self:
        values = np.concatenate([[], *(_confidence(run)[1:] for run in runs)])
        values = np.sort(values[np.isfinite(values)])
        if len(np.unique(values)) > THRESHOLDS:
            values = values[np.linspace(0, len(values) - 1, THRESHOLDS).astype(int)]
        return dataclasses.replace(self, thresholds=tuple(np.unique(values)) or (0.0,))

    def tally(self, sequence: Sequence, runs: list[Run], frames: Mask) -> Tally:
        frames = frames & (np.arange(len(frames)) > 0)
        visible = np.sum(frames & sequence.present)
        precision, recall = np.zeros((2, len(self.thresholds)))
        for run in runs if visible else ():
            overlaps = np.nan_to_num(self.overlaps(sequence, run))[frames]
            passed = np.searchsorted(self.thresholds, _confidence(run)[frames], side="right")
            count, overlap = (
                np.bincount(passed, each, len(self.thresholds) + 1)[:0:-1].cumsum()[::-1]
                for each in (None, overlaps)
            )
            # A tracker that reports nothing makes no mistake.
            precision += np.nan_to_num(ratio(overlap, count), nan=1) / len(runs)
            recall += overlap / visible / len(runs)
        return {"precision": precision, "recall": recall, "sequences": int(visible > 0)}

    def measure(self, total: Tally) -> dict[str, Any]:
        curves = self._curves(total)
        best = np.nan_to_num(curves["f_score"]).argmax(axis=-1)[..., None]
        found = {name: np.take_along_axis(y, best, -1)[..., 0] for name, y in curves.items()}
        return found | {"threshold": np.array(self.thresholds)[best[..., 0]]}

    def curves(self, total: Tally) -> dict[str, Curve]:
        f_score, precision, recall = self._curves(total).values()
        thresholds = np.array(self.thresholds)
        return {
            "precision_recall": Curve(
                "Precision and recall", "recall", "precision", "f_score", recall, precision
            ),
            "f_score": Curve(
                "F-score", "confidence threshold", "F-score", "f_score", thresholds, f_score
            ),
        }

    def overlaps(self, sequence: Sequence, run: Run) -> PerFrame:
        overlaps = np.nan_to_num(region_overlap(run.regions, sequence.labels, sequence.image_size))
        overlaps[0] = 1  # VOT's files have a code here
        return np.where(sequence.present, overlaps, np.nan)

    @staticmethod
    def _curves(total: Tally) -> dict[str, Any]:
        count = np.expand_dims(total["sequences"], -1)
        precision, recall = ratio(total["precision"], count), ratio(total["recall"], count)
        f_score = 2 * precision * recall / np.maximum(precision + recall, 1e-12)
        return {"f_score": f_score, "precision": precision, "recall": recall}


def _confidence(run: Run) -> PerFrame:
    """A result without confidences is sure of each box. A frame without one is never reported."""
    boxes = run.regions.boxes
    confidence = np.ones(len(boxes)) if run.confidence is None else run.confidence
    return np.where(is_box(boxes) & ~np.isnan(confidence), confidence, -np.inf)
