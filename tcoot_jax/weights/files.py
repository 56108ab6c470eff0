"""The weights format: safetensors, with the backbone and the format's version as metadata."""

import functools
from collections.abc import Mapping
from pathlib import Path

import jax
import numpy as np
import safetensors
import safetensors.numpy
from flax.traverse_util import flatten_dict, unflatten_dict
from jaxtyping import PRNGKeyArray

from tcoot_jax.errors import InputError
from tcoot_jax.io.atomic import replacing
from tcoot_jax.trackers.box_network import BOX_HEAD, SIDE, BoxNetwork
from tcoot_jax.trackers.network import BACKBONES, EXEMPLAR_SIDE, Network, Variables, Weights
from tcoot_jax.weights import importers

FORMAT_VERSION = "1"
SHIPPED = {name: Path(__file__).with_name(f"siamfc-{name}.safetensors") for name in BACKBONES}
SHIPPED[BOX_HEAD] = Path(__file__).with_name("box-head.safetensors")


def load(source: str | Path) -> Weights:
    """Read weights: the name of a shipped backbone, or a `.safetensors`, `.pth` or `.mat` file."""
    path = SHIPPED.get(str(source), Path(source))
    if not path.is_file():
        raise InputError(f"{path}: no such weights file; the shipped ones are {', '.join(SHIPPED)}")
    if importer := importers.BY_SUFFIX.get(path.suffix.lower()):
        return _assemble(path, "alexnet", importer(path))
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
        tensors = safetensors.numpy.load_file(path)
    except safetensors.SafetensorError as error:
        raise InputError(f"{path}: not a safetensors file ({error})") from error
    if (version := metadata.get("format_version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise InputError(f"{path}: weights format {version} needs a newer tcoot-jax")
    return _assemble(path, metadata.get("backbone", "alexnet"), tensors)


def save(weights: Weights, path: str | Path, notes: Mapping[str, str] | None = None) -> None:
    """Write weights, with `notes` on their origin. Kernels are stored as float16."""
    tensors = {
        name: np.array(value, np.float16 if name.endswith("kernel") else np.float32, order="C")
        for collection in weights.variables.values()
        for name, value in flatten_dict(collection, sep=".").items()
    }
    metadata = {**(notes or {}), "format_version": FORMAT_VERSION, "backbone": weights.backbone}
    with replacing(Path(path)) as partial:
        partial.write_bytes(safetensors.numpy.save(tensors, metadata))


def initial_variables(backbone: str, key: PRNGKeyArray) -> Variables:
    """A random network, for training to start from."""
    if backbone == BOX_HEAD:
        return dict(BoxNetwork().init(key, *np.zeros((2, 1, SIDE, SIDE, 3))))
    return dict(Network(backbone).init(key, np.zeros((1, EXEMPLAR_SIDE, EXEMPLAR_SIDE, 3))))


@functools.cache
def _shapes(backbone: str) -> dict[str, tuple[int, ...]]:
    variables = jax.eval_shape(lambda: initial_variables(backbone, jax.random.key(0)))
    return {".".join(place[1:]): leaf.shape for place, leaf in flatten_dict(variables).items()}


def _assemble(path: Path, backbone: str, tensors: Mapping[str, np.ndarray]) -> Weights:
    """Check the tensors against the backbone, and nest them as Flax expects."""
    if backbone not in SHIPPED:
        raise InputError(f"{path}: unknown backbone {backbone!r}")
    # Finding the shapes takes a trace of the network, which a shipped file can be spared.
    shapes = (
        {name: each.shape for name, each in tensors.items()}
        if path in SHIPPED.values()
        else _shapes(backbone)
    )
    variables = {}
    for name, shape in shapes.items():
        if name not in tensors:
            raise InputError(f"{path}: {name} is missing")
        tensor = np.asarray(tensors[name], np.float32)
        if tensor.squeeze().shape != tuple(length for length in shape if length > 1):
            raise InputError(f"{path}: {name} has the shape {tensor.shape}, not {shape}")
        if not np.isfinite(tensor).all():
            raise InputError(f"{path}: {name} is not finite")
        collection = "batch_stats" if name.endswith((".mean", ".var")) else "params"
        variables[f"{collection}.{name}"] = tensor.reshape(shape)
    return Weights(backbone, unflatten_dict(variables, sep="."))
