import json
import math
import socket
import subprocess
import time
from dataclasses import replace

import jax
import numpy as np
import pytest

import tcoot_jax as tj
from tcoot_jax.evaluation.metrics import overlap
from tcoot_jax.weights import files
from tests.helpers import ROOT, command, python
from train import update
from train.augment import augment, stored_sides
from train.loop import Trainer, train
from train.objective import logistic_loss
from train.pairs import Pairs
from train.recipes import RECIPES, Scene, View

TINY = {
    "steps": 40,
    "batch_size": 4,
    "search_side": 175,
    "report_every": 1,
    "checkpoint_every": 10,
    "validation_batches": 1,
}
SGD = {"backbone": "light", "precision": "float32", **TINY, "steps": 3}


def arguments(data, out, recipe="smoke", settings=TINY):
    sets = [f"--set={name}={value}" for name, value in settings.items()]
    return (
        "-m",
        "train.siamfc",
        "--data",
        f"{data}:2",
        "--recipe",
        recipe,
        "--out",
        out,
        "--workers",
        0,
        *sets,
    )


def run(*words):
    result = python(*words)
    assert result.returncode == 0, result.stderr
    return result


def metrics(folder, name="loss"):
    rows = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    return {row["step"]: row[name] for row in rows if name in row}


@pytest.fixture(scope="module")
def finished(prepared, tmp_path_factory):
    out = tmp_path_factory.mktemp("run")
    assert "pairs/s" in run(*arguments(prepared, out)).stderr
    return out


@pytest.mark.optimised
def test_a_run_is_recorded_and_its_weights_track(finished, clip):
    config = json.loads((finished / "config.json").read_text())
    assert (config["recipe"]["steps"], config["seed"], config["versions"]["jax"]) == (
        40,
        0,
        jax.__version__,
    )
    assert list(metrics(finished, "validation_loss")) == [10, 20, 30, 40]
    assert (finished / "loss.png").stat().st_size > 5000
    frames, boxes = clip
    track = tj.track(frames, boxes[0], tj.make("siamfc", weights=finished / "weights.safetensors"))
    assert overlap(track.boxes, boxes)[-1] > 0.4


@pytest.mark.optimised
def test_killed_and_resumed_equals_uninterrupted(prepared, finished, tmp_path):
    with subprocess.Popen(
        command(*arguments(prepared, tmp_path)), cwd=ROOT, stderr=subprocess.DEVNULL
    ) as process:
        while not (tmp_path / "checkpoints/10").exists() and process.poll() is None:
            time.sleep(0.02)
        time.sleep(0.2)
        process.kill()
    assert not (tmp_path / "weights.safetensors").exists()
    first_row = metrics(tmp_path, "pairs_per_second")[1]

    run(*arguments(prepared, tmp_path), "--workers", 2)
    assert metrics(tmp_path, "pairs_per_second")[1] == first_row  # so it did not start afresh
    assert metrics(tmp_path) == metrics(finished)
    jax.tree.map(
        np.testing.assert_array_equal,
        *(files.load(each / "weights.safetensors") for each in (tmp_path, finished)),
    )


def test_two_processes_match_one(prepared, tmp_path):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    joined = (
        *arguments(prepared, tmp_path / "two", "paper", SGD),
        "--coordinator",
        address,
        "--processes",
        2,
    )
    processes = [
        subprocess.Popen(command(*joined, "--process-id", rank), cwd=ROOT) for rank in (0, 1)
    ]
    try:
        assert [process.wait(300) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()
    run(*arguments(prepared, tmp_path / "one", "paper", SGD))
    one, two = (tmp_path / name for name in ("one", "two"))
    assert len(json.loads((two / "config.json").read_text())["devices"]) == 2
    assert metrics(two) == pytest.approx(metrics(one), rel=1e-4)
    weights = (files.load(each / "weights.safetensors") for each in (one, two))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, rtol=2e-3, atol=1e-5), *weights)


@pytest.mark.optimised
def test_the_loss_starts_near_ln_2_and_a_tiny_set_is_overfitted(prepared):
    recipe = replace(
        RECIPES["paper"], **SGD | {"steps": 300, "optimiser": "adamw", "learning_rate": 5e-3}
    )
    trainer = Trainer(recipe, [(prepared, 1)])
    state, losses = trainer.initial_state(), []
    with trainer.batches(0, workers=0) as loader:
        for pairs in loader:
            state, row = trainer.step(state, pairs)
            losses.append(float(row["loss"]))
    assert losses[0] == pytest.approx(math.log(2), abs=0.03)
    assert np.mean(losses[-10:]) < 0.15


def test_fine_tuning_starts_from_the_given_weights(prepared, tmp_path):
    words = arguments(prepared, tmp_path, "thermal", SGD | {"validation_batches": 0})
    assert "give it --init-weights" in python(*words).stderr
    run(*words, "--init-weights", "light")
    before, after = (
        files.load(each).variables["params"]["conv3"]["kernel"]
        for each in ("light", tmp_path / "weights.safetensors")
    )
    assert 0 < np.abs(after - before).max() < 2e-3


@pytest.mark.optimised
def test_another_run_is_never_overwritten(prepared, finished):
    with pytest.raises(tj.InputError, match="differs in recipe"):
        train(RECIPES["smoke"], [(prepared, 2.0)], finished)


def test_the_papers_loss_and_rates_by_hand():
    scores, positive = np.array([[[2.0, 0, 0, -1]]]), np.array([[[True, False, False, False]]])
    wanted = math.log1p(math.exp(-2)) / 2 + (2 * math.log(2) + math.log1p(math.exp(-1))) / 6
    assert logistic_loss(scores, positive) == pytest.approx(wanted)

    params = {
        "conv1": {"kernel": np.float32(100)},
        "bn1": {"scale": np.float32(100), "bias": np.float32(100)},
    }
    optimiser = update.optimiser(RECIPES["paper"])
    changes, _ = optimiser.update(
        jax.tree.map(np.ones_like, params), optimiser.init(params), params
    )
    assert jax.tree.leaves(changes) == pytest.approx([-0.01, -0.02, -0.0105])


def test_the_label_and_the_right_size_follow_every_warp():
    shipped = RECIPES["shipped"]
    recipe = replace(
        shipped,
        exemplar=View(scale=0.15, rotation=0.1),
        search=View(shift=24.0, scale=0.15, rotation=0.4, mirror=0.5),
        scene=Scene(flip=0.5, transpose=0.5),
    )
    discs = [
        255 * (np.hypot(*np.indices((side, side)) - (side - 1) / 2) < 25)
        for side in stored_sides(recipe)
    ]
    images = (np.tile(disc[..., None].astype(np.uint8), (16, 1, 1, 3)) for disc in discs)
    examples = jax.jit(augment, static_argnums=0)(
        recipe, jax.random.key(0), Pairs(*images, *np.ones((2, 16, 2)), np.ones((16, 2, 4)))
    )
    exemplar, search, right, wrong = (
        np.array(each[..., 0]) for each in (*examples[:2], *examples[3:])
    )
    places = np.arange(239) - 119
    centres = (
        np.stack([search.sum(1) @ places, search.sum(2) @ places], 1) / search.sum((1, 2))[:, None]
    )
    np.testing.assert_allclose(centres, examples.offset, atol=0.1)
    assert np.ptp(centres) > 30
    errors = [
        np.abs(np.log(each.sum((1, 2)) / exemplar.sum((1, 2)))) / 2 for each in (right, wrong)
    ]
    assert errors[0].max() < 0.005 and errors[1].min() > 0.035
