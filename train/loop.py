"""The training loop: data-parallel over every device of every process, and resumable."""

import contextlib
import gc
import hashlib
import json
import math
import sys
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from tqdm import tqdm

from tcoot_jax.errors import InputError
from tcoot_jax.options import describe
from tcoot_jax.trackers.network import Weights
from tcoot_jax.weights import files
from train import update
from train.augment import stored_sides
from train.journal import Journal
from train.pairs import Corpus, Pairs, Sampler, batches
from train.recipes import Recipe
from train.records import read_manifest

Data = Sequence[tuple[Path, float]]
"""Prepared data sets, each with its weight in the mixture."""


class Trainer:
    """A recipe's compiled steps and its input, laid out over the devices."""

    def __init__(self, recipe: Recipe, data: Data, seed: int = 0) -> None:
        if recipe.batch_size % jax.device_count():
            raise InputError(f"batch_size must be a multiple of the {jax.device_count()} devices")
        self.recipe, self._data, self._seed = recipe, data, seed
        mesh = Mesh(np.array(jax.devices()), "pairs")
        self._split = NamedSharding(mesh, PartitionSpec("pairs"))
        self._shared = NamedSharding(mesh, PartitionSpec())
        self._init_key, step_key, self._validation_key = jax.random.split(
            jax.random.PRNGKey(seed), 3
        )
        self._step_key = self._replicate(step_key)
        self._update = jax.jit(
            partial(update.update, recipe), out_shardings=self._shared, donate_argnums=1
        )
        self._validate = jax.jit(partial(update.validate, recipe), out_shardings=self._shared)

    def initial_state(self, weights: Weights | None = None) -> update.State:
        if weights:
            variables = weights.variables
        else:
            variables = jax.jit(files.initial_variables, static_argnums=0)(
                self.recipe.backbone, self._init_key
            )
        return self._replicate(jax.jit(partial(update.initial_state, self.recipe))(variables))

    def batches(self, start: int, workers: int) -> contextlib.closing[Any]:
        steps = range(start, self.recipe.steps)
        return contextlib.closing(batches(self._sampler("train"), steps, workers, self._upload))

    def step(self, state: update.State, pairs: Pairs) -> tuple[update.State, dict[str, jax.Array]]:
        return self._update(self._step_key, state, pairs)

    def validate(self, state: update.State) -> dict[str, float]:
        """The mean metrics on the same held-out pairs each time, if there are any."""
        sampler = self._sampler("validation")
        rows = [
            self._validate(
                self._replicate(jax.random.fold_in(self._validation_key, number)),
                state.variables,
                self._upload(sampler.load(number)),
            )
            for number in range(self.recipe.validation_batches if sampler.corpora else 0)
        ]
        return {f"validation_{name}": value for name, value in _means(rows).items()}

    def _sampler(self, split: str) -> Sampler:
        corpora = [
            Corpus(folder, split, weight)
            for folder, weight in self._data
            if read_manifest(folder)["records"].get(split)
        ]
        recipe = self.recipe
        share = recipe.batch_size // jax.process_count()
        part = slice(share * jax.process_index(), share * (jax.process_index() + 1))
        return Sampler(
            corpora, recipe.batch_size, recipe.frame_gap, stored_sides(recipe), self._seed, part
        )

    def _upload(self, pairs: Pairs) -> Pairs:
        upload = partial(jax.make_array_from_process_local_data, self._split)
        return jax.block_until_ready(jax.tree.map(upload, pairs))

    def _replicate(self, tree: Any) -> Any:
        return jax.tree.map(
            partial(jax.make_array_from_process_local_data, self._shared), jax.device_get(tree)
        )


def train(
    recipe: Recipe,
    data: Data,
    out: Path,
    seed: int = 0,
    weights: Weights | None = None,
    workers: int = 0,
) -> Path:
    """Run a recipe, going on from the last checkpoint in `out`, and return the exported weights."""
    trainer = Trainer(recipe, data, seed)
    settings = {
        "recipe": describe(recipe),
        "data": [{"weight": weight, **read_manifest(folder)} for folder, weight in data],
        "seed": seed,
        "initial_weights": weights and _digest(weights),
    }
    journal = Journal(out, settings)
    multihost_utils.sync_global_devices("the run's folder is ready")
    state = trainer.initial_state(weights)
    options = ocp.CheckpointManagerOptions(max_to_keep=2, cleanup_tmp_directories=True)
    with ocp.CheckpointManager((out / "checkpoints").resolve(), options=options) as checkpoints:
        if start := checkpoints.latest_step() or 0:
            try:
                state = checkpoints.restore(start, args=ocp.args.StandardRestore(state))
            except Exception as error:  # Orbax raises nothing narrower
                damaged = out / "checkpoints" / str(start)
                raise InputError(
                    f"{damaged}: unreadable; delete it to go on from the one before"
                ) from error
        journal.rewind(start)
        for state, row in _progress(trainer, state, start, workers):  # noqa: B020
            if not math.isfinite(row["total"]):
                raise InputError(
                    f"the loss is not finite at step {row['step']}; lower learning_rate"
                )
            due = _is_checkpoint(recipe, row["step"])
            journal.add(row | (trainer.validate(state) if due else {}))
            if due:
                checkpoints.save(row["step"], args=ocp.args.StandardSave(state))
                journal.plot()

    gc.collect()  # JAX holds the last batches' shared memory until a collection

    exported = out / "weights.safetensors"
    if jax.process_index() == 0:
        trained = Weights(recipe.backbone, jax.device_get(state.variables))
        files.save(trained, exported, {"training": json.dumps(settings)})
    return exported


def _progress(
    trainer: Trainer, state: update.State, start: int, workers: int
) -> Iterator[tuple[update.State, dict[str, Any]]]:
    """Take the steps, and yield the state and a row of metrics whenever one is due."""
    recipe = trainer.recipe
    # In a log file the bar is redrawn seldom, and not at all by the other processes.
    bar = tqdm(
        total=recipe.steps,
        initial=start,
        unit="step",
        disable=jax.process_index() > 0,
        mininterval=0.2 if sys.stderr.isatty() else 10,
    )
    with bar, trainer.batches(start, workers) as loader:
        recent: list[dict[str, jax.Array]] = []
        began, waited = time.perf_counter(), 0.0
        for step in range(start + 1, recipe.steps + 1):
            asked = time.perf_counter()
            pairs = next(loader)
            waited += time.perf_counter() - asked
            state, metrics = trainer.step(state, pairs)
            # Staying one step ahead keeps the device busy, and makes `waited` mean what it says.
            jax.block_until_ready(recent[-1:])
            recent.append(jax.copy_to_host_async(metrics))
            bar.update()
            if step % recipe.report_every == 0 or _is_checkpoint(recipe, step):
                row = {"step": step, **_means(recent)}
                seconds = time.perf_counter() - began
                rate, waiting = len(recent) * recipe.batch_size / seconds, waited / seconds
                status = (
                    f"loss {row['loss']:.3f}, {rate:,.0f} pairs/s, {waiting:.0%} waiting for data"
                )
                bar.set_postfix_str(status, refresh=False)
                yield state, row | {"pairs_per_second": rate, "waiting": waiting}
                recent, began, waited = [], time.perf_counter(), 0.0


def _is_checkpoint(recipe: Recipe, step: int) -> bool:
    return step % recipe.checkpoint_every == 0 or step == recipe.steps


def _means(rows: list[dict[str, jax.Array]]) -> dict[str, float]:
    names = rows[0] if rows else ()
    return {name: float(np.mean([np.asarray(row[name]) for row in rows])) for name in names}


def _digest(weights: Weights) -> str:
    return hashlib.sha256(b"".join(leaf.tobytes() for leaf in jax.tree.leaves(weights))).hexdigest()
