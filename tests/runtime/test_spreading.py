"""Several devices and several processes give what one device does."""

import json
import os
import pickle
import socket
import subprocess

import numpy as np
import pytest

import tcoot_jax as tj
from tcoot_jax.cli.main import main
from tests.evaluation.helpers import BOX, Stumbler, write_sequence
from tests.helpers import ROOT, command, python

LENGTHS = (9, 3, 12, 5, 7)

SEQUENCES = """
import pickle, sys, jax, numpy as np, tcoot_jax as tj
from tests.runtime.test_spreading import sequences, Stumbler
"""

ON_DEVICES = """
from tcoot_jax.runtime import slots
used, start = set(), slots.Slots.start
def watched(self, *arguments):
    start(self, *arguments)
    used.update(*(leaf.devices() for leaf in jax.tree.leaves(self._states)))
slots.Slots.start = watched
found = {"cpu": tj.track_many(sequences(), Stumbler()), "used": len(used)}
used.clear()
with jax.default_device(jax.devices()[2]):
    tj.track_many(sequences(), Stumbler())
found["chosen"] = [device.id for device in used]
used.clear()
jax.default_backend = lambda: "gpu"  # chooses a batch for each device
found |= {"batched": tj.track_many(sequences() * 4, Stumbler()), "used_by_batches": len(used)}
pickle.dump(found, open(sys.argv[1], "wb"))
"""

ON_HOSTS = """
from tcoot_jax.io import sources
rank = int(sys.argv[-1])
jax.distributed.initialize(sys.argv[2], 2, rank, coordinator_bind_address=sys.argv[2])
seen, bitmap = [], sources.as_bitmap
sources.as_bitmap = lambda pixels: seen.append(1) or bitmap(pixels)
found = {"tracks": tj.track_many(sequences(), Stumbler()), "frames": len(seen)}
found["alone"] = tj.track(*sequences()[rank], Stumbler())
broken = [*sequences(), ([np.zeros((60, 80), np.uint8), np.zeros((9, 9), np.uint8)], (1, 1, 4, 4))]
missing = [("nowhere.mp4", (1, 1, 4, 4))] if rank else sequences()
for name, given in (("differ", sequences()[rank:]), ("missing", missing), ("broken", broken)):
    try:
        tj.track_many(given, Stumbler())
    except tj.InputError as error:
        found[name] = str(error), len(error.finished)
pickle.dump(found, open(f"{sys.argv[1]}{rank}", "wb"))
"""


def sequences():
    return [(np.zeros((length, 60, 80), np.uint8), (length, 5, 9, 9)) for length in LENGTHS]


def assert_as_on_one_device(tracks, copies=1):
    wanted = tj.track_many(sequences(), Stumbler()) * copies
    for found, track in zip(tracks, wanted, strict=True):
        np.testing.assert_array_equal(found.boxes, track.boxes)


@pytest.fixture
def address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def run_two(*arguments):
    """Each gets its rank as a last argument."""
    processes = [subprocess.Popen(command(*arguments, rank), cwd=ROOT) for rank in (0, 1)]
    try:
        assert [process.wait(300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()


def test_every_local_device_is_used(tmp_path):
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": "3", "JAX_PLATFORMS": "cpu"}
    finished = python("-c", SEQUENCES + ON_DEVICES, tmp_path / "found", env=environment)
    assert finished.returncode == 0, finished.stderr
    found = pickle.loads((tmp_path / "found").read_bytes())
    assert (found["used"], found["used_by_batches"], found["chosen"]) == (3, 3, [2])
    assert_as_on_one_device(found["cpu"])
    assert_as_on_one_device(found["batched"], copies=4)


def test_two_processes_share_the_sequences_and_both_get_every_track(tmp_path, address):
    run_two("-c", SEQUENCES + ON_HOSTS, tmp_path / "found", address)
    both = [pickle.loads((tmp_path / f"found{rank}").read_bytes()) for rank in (0, 1)]
    # Each sequence's first frame is also read once beforehand, to check it.
    assert sorted(found["frames"] for found in both) == [12 + 5 + 2, 9 + 7 + 3 + 3]
    for rank, found in enumerate(both):
        assert_as_on_one_device(found["tracks"])
        assert len(found["alone"].boxes) == LENGTHS[rank]
        assert "nowhere.mp4: no such file" in found["missing"][0]
        assert "the same sequences" in found["differ"][0]
        assert "frame 1 is 9x9" in found["broken"][0] and found["broken"][1] >= 3


def test_two_processes_write_the_evaluation_that_one_does(tmp_path, address):
    for length in LENGTHS:
        write_sequence(tmp_path / "data" / f"s{length}", [BOX] * length)
    words = "eval", tmp_path / "data", "--tracker", "tests.evaluation.helpers:Stumbler"
    words += "--protocol", "reset", "--out"
    hosts = "--coordinator", address, "--processes", 2, "--process-id"
    run_two("-m", "tcoot_jax", *words, tmp_path / "two", *hosts)
    main([*map(str, words), str(tmp_path / "one")])

    def written(folder):
        texts = {path.relative_to(folder): path.read_text() for path in folder.rglob("*.txt")}
        return texts, json.loads((folder / "summary.json").read_text())["trackers"]

    assert written(tmp_path / "two") == written(tmp_path / "one")
    assert len(written(tmp_path / "two")[0]) >= len(LENGTHS)
