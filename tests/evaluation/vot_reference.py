"""Has vot-toolkit run and score the tests' `Drifter`, and prints its figures as JSON.

The toolkit is under the GPL and pins old packages, so this runs in an environment of its own.
Arguments: a data set, a folder for the results, and the tracker's speed.
"""

import json
import sys
from pathlib import Path
from types import SimpleNamespace

from vot.analysis.longterm import compute_tpr_curves
from vot.analysis.supervised import EAOCurve, compute_accuracy, count_failures
from vot.dataset import load_sequence
from vot.experiment.multirun import SupervisedExperiment
from vot.region import Rectangle
from vot.tracker import ObjectStatus, OnlineTrackerRuntime
from vot.tracker.results import Results
from vot.workspace.storage import LocalStorage

data, out, speed = Path(sys.argv[1]), Path(sys.argv[2]), float(sys.argv[3])


class Drifter(OnlineTrackerRuntime):
    def initialize(self, frame, new=None, properties=None):
        self.box = new.region
        return new, 0

    def update(self, frame, new=None, properties=None):
        self.box = Rectangle(self.box.x + speed, self.box.y, self.box.width, self.box.height)
        return ObjectStatus(self.box, {}), 0

    def stop(self):
        pass

    restart = stop


def results(tracker, experiment, sequence):
    return Results(LocalStorage(str(out / "baseline" / sequence.name)))


tracker = SimpleNamespace(storage=SimpleNamespace(results=results), runtime=lambda: Drifter(None))
experiment = SupervisedExperiment("baseline", None, skip_initialize=5)
sequences = [load_sequence(str(folder)) for folder in sorted(data.iterdir())]
figures = {"sequences": {}}
for sequence in sequences:
    experiment.execute(tracker, sequence)
    regions = experiment.gather(tracker, sequence)[0].regions()
    first = sequence.groundtruth(0)
    drift = [
        Rectangle(first.x + speed * n, first.y, first.width, first.height)
        for n in range(len(sequence))
    ]
    sure = [-1] + [1 - n / 128 for n in range(1, len(sequence))]
    precision, recall = compute_tpr_curves(drift, sure, sequence, [1 - 8 / 128])
    figures["sequences"][sequence.name] = {
        "accuracy": float(compute_accuracy(regions, sequence)[0]),
        "failures": count_failures(regions)[0],
        "precision": float(precision[0]),
        "recall": float(recall[0]),
    }
figures["expected"] = EAOCurve().subcompute(experiment, tracker, sequences, [])[0].tolist()
print(json.dumps(figures))
