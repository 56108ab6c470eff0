"""Other projects' SiamFC checkpoints, renamed and rearranged into our tensors."""

import pickle
from collections.abc import Callable
from pathlib import Path

import numpy as np

from tcoot_jax.errors import InputError
from tcoot_jax.trackers.network import NORM_EPSILON, SCORE_GAIN

Tensors = dict[str, np.ndarray]

_OLD_PYTORCH_LAYERS = (0, 4, 8, 11, 14)


def from_pytorch(path: Path) -> Tensors:
    """Read a siamfc-pytorch state dictionary, in its current naming or its older one."""
    try:
        import torch
    except ImportError as error:
        raise InputError(f"{path}: reading .pth files needs PyTorch (the `torch` extra)") from error
    try:
        stored = torch.load(path, map_location="cpu", weights_only=True)
        stored = {name: value.float().numpy() for name, value in stored.items()}
    except (pickle.UnpicklingError, RuntimeError, EOFError, LookupError, AttributeError) as error:
        raise InputError(f"{path}: not a plain PyTorch state dictionary") from error

    old = "feature.0.weight" in stored
    tensors = {"score_bias": np.zeros(())}
    try:
        for number, index in enumerate(_OLD_PYTORCH_LAYERS, 1):
            conv, norm = (
                f"feature.{index + part}" if old else f"backbone.conv{number}.{part}"
                for part in (0, 1)
            )
            tensors[f"conv{number}.kernel"] = stored[f"{conv}.weight"].transpose(2, 3, 1, 0)
            tensors[f"conv{number}.bias"] = stored[f"{conv}.bias"]
            if number < 5:
                parts = ("weight", "bias", "running_mean", "running_var")
                _add_norm(tensors, number, *(stored[f"{norm}.{part}"] for part in parts))
    except KeyError as error:
        raise InputError(f"{path}: not a siamfc-pytorch checkpoint; {error} is missing") from error
    return tensors


def from_matconvnet(path: Path) -> Tensors:
    """Read the 2016 authors' `.mat` network."""
    import scipy.io

    try:
        parameters = scipy.io.loadmat(path, simplify_cells=True)["net"]["params"]
        stored = {entry["name"]: np.asarray(entry["value"], np.float32) for entry in parameters}
        tensors = {"score_bias": stored["adjust_b"]}
        for number in range(1, 6):
            # Our gain is fixed, so any other is shared between the two branches' last layers.
            gain = np.sqrt(stored["adjust_f"] / SCORE_GAIN) if number == 5 else 1
            tensors[f"conv{number}.kernel"] = stored[f"conv{number}f"] * gain
            tensors[f"conv{number}.bias"] = stored[f"conv{number}b"] * gain
            if number < 5:
                mean, deviation = stored[f"bn{number}x"].T
                scale, bias = stored[f"bn{number}m"], stored[f"bn{number}b"]
                _add_norm(tensors, number, scale, bias, mean, deviation**2 - NORM_EPSILON)
    except KeyError as error:
        raise InputError(f"{path}: not the 2016 SiamFC network; {error} is missing") from error
    except (
        ValueError,
        TypeError,
        IndexError,
        NotImplementedError,
        scipy.io.matlab.MatReadError,
    ) as error:
        raise InputError(f"{path}: not a readable MatConvNet file ({error})") from error
    return tensors


def _add_norm(
    tensors: Tensors,
    number: int,
    scale: np.ndarray,
    bias: np.ndarray,
    mean: np.ndarray,
    variance: np.ndarray,
) -> None:
    """Store a batch norm. Its mean absorbs the bias, which our convolution does not have."""
    mean = mean - tensors.pop(f"conv{number}.bias")
    for name, value in {"scale": scale, "bias": bias, "mean": mean, "var": variance}.items():
        tensors[f"bn{number}.{name}"] = value


BY_SUFFIX: dict[str, Callable[[Path], Tensors]] = {
    ".pth": from_pytorch,
    ".pt": from_pytorch,
    ".mat": from_matconvnet,
}
