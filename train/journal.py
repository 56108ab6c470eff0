"""A run's folder: its configuration, its metrics and their plot."""

import json
import platform
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
from matplotlib.figure import Figure

from tcoot_jax import __version__
from tcoot_jax.errors import InputError
from tcoot_jax.io.atomic import replacing, write_json

FORMAT_VERSION = 1
LIBRARIES = ("jax", "flax", "optax", "orbax-checkpoint", "grain", "tensorflow-datasets", "numpy")


class Journal:
    """Every process checks the folder, and the first alone writes to it."""

    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        """Begin a run, or check that the one in `folder` has the same `settings`."""
        self._folder = folder
        self._metrics = folder / "metrics.jsonl"
        self._writes = jax.process_index() == 0
        self._rows: list[dict[str, float]] = []
        config = folder / "config.json"
        settings = {"format_version": FORMAT_VERSION, **settings}
        if config.exists():
            earlier = json.loads(config.read_text())
            if changed := [name for name, value in settings.items() if earlier.get(name) != value]:
                raise InputError(
                    f"{folder}: its run differs in {', '.join(changed)}; choose another folder"
                )
        elif self._writes:
            if folder.exists() and any(folder.iterdir()):
                raise InputError(f"{folder}: not empty, and not a training run")
            versions = {"python": platform.python_version(), "tcoot-jax": __version__}
            versions |= {name: version(name) for name in LIBRARIES}
            devices = [device.device_kind for device in jax.devices()]
            write_json(config, settings | {"versions": versions, "devices": devices})

    def rewind(self, step: int) -> None:
        """Forget the rows that are newer than the checkpoint which the run goes on from."""
        if self._writes and self._metrics.exists():
            whole_lines = self._metrics.read_text().split("\n")[:-1]
            self._rows = [row for row in map(json.loads, whole_lines) if row["step"] <= step]
            with replacing(self._metrics) as partial:
                partial.write_text("".join(json.dumps(row) + "\n" for row in self._rows))

    def add(self, row: dict[str, float]) -> None:
        if self._writes:
            self._rows.append(row)
            with self._metrics.open("a") as file:
                file.write(json.dumps(row) + "\n")

    def plot(self) -> None:
        if not self._writes:
            return
        figure = Figure(figsize=(9, 3.5), layout="constrained")
        titles = {"loss": "loss", "centre_error": "centre error (pixels)"}
        for axes, (metric, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
            for name, label, style in (
                (metric, "training", "-"),
                (f"validation_{metric}", "validation", "o-"),
            ):
                if points := [(row["step"], row[name]) for row in self._rows if name in row]:
                    axes.plot(*zip(*points, strict=True), style, label=label)
            axes.set(xlabel="step", title=title, ylim=(0, None))
            axes.locator_params(axis="x", nbins=5)
            axes.legend(frameon=False)
        with replacing(self._folder / "loss.png") as partial:
            figure.savefig(partial, dpi=120)
