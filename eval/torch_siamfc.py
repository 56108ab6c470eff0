"""The 2016 network in PyTorch, as a peer to time and check ours against.

Its parameters have the names of siamfc-pytorch's checkpoints.
"""

import functools
from collections import OrderedDict

import jax
import numpy as np
import torch
from torch import nn

from tcoot_jax.trackers.network import (
    BACKBONES,
    EXEMPLAR_SIDE,
    NORM_EPSILON,
    NORM_RATE,
    SCORE_GAIN,
    SEARCH_SIDE,
    STRIDE,
)
from tcoot_jax.weights import files


class TorchSiamFC(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        layers = BACKBONES["alexnet"]
        stages: OrderedDict[str, nn.Module] = OrderedDict()
        inputs = 3
        for number, (channels, kernel, stride, groups, pool) in enumerate(layers, 1):
            stage = nn.Sequential(nn.Conv2d(inputs, channels, kernel, stride, groups=groups))
            if number < len(layers):
                stage.append(nn.BatchNorm2d(channels, NORM_EPSILON, NORM_RATE))
                stage.append(nn.ReLU(inplace=True))
            if pool:
                stage.append(nn.MaxPool2d(3, 2))
            stages[f"conv{number}"], inputs = stage, channels
        self.backbone = nn.Sequential(stages)

    def forward(self, exemplars: torch.Tensor, searches: torch.Tensor) -> torch.Tensor:
        """Score maps (batch, rows, columns) for images of the shape (batch, 3, side, side)."""
        kernels, features = self.backbone(exemplars), self.backbone(searches)
        stacked = features.reshape(1, -1, *features.shape[2:])
        return SCORE_GAIN * nn.functional.conv2d(stacked, kernels, groups=len(kernels))[0]


@functools.cache
def shipped_backbone(device: str) -> nn.Module:
    """With our AlexNet's weights, in the memory order that PyTorch runs fastest."""
    variables, backbone = files.load("alexnet").variables, TorchSiamFC().backbone
    params = jax.tree.map(torch.tensor, variables["params"])
    statistics = jax.tree.map(torch.tensor, variables["batch_stats"])
    for number, (name, stage) in enumerate(backbone.named_children(), 1):
        convolution, *rest = stage.children()
        kernel = params[name]["kernel"].permute(3, 2, 0, 1)
        convolution.weight.data = kernel.contiguous(memory_format=torch.channels_last)
        convolution.bias.data = params[name].get("bias", torch.zeros(len(kernel)))
        for norm in rest[:1]:
            own, seen = params[f"bn{number}"], statistics[f"bn{number}"]
            norm.weight.data, norm.bias.data = own["scale"], own["bias"]
            norm.running_mean, norm.running_var = seen["mean"], seen["var"]
    return backbone.to(device).eval()


class TorchTracker:
    """The usual loop: three crops by OpenCV, the network on the device, the peak on the host."""

    ZOOMS = 1.0375 ** np.array([0, -1, 1])
    FINE = 17 * 16
    WINDOW = np.outer(*[np.hanning(FINE) / np.hanning(FINE).sum()] * 2)

    def __init__(self, frame: np.ndarray, box: np.ndarray) -> None:
        self._device = "cpu" if jax.default_backend() == "cpu" else "cuda"
        self._centre, self._size = box[:2] + box[2:] / 2, box[2:].astype(float)
        self._fill = frame.mean(axis=(0, 1)).tolist()
        self._exemplar = self._embed(frame, EXEMPLAR_SIDE, self.ZOOMS[:1])

    def update(self, frame: np.ndarray) -> np.ndarray:
        import cv2

        features = self._embed(frame, SEARCH_SIDE, self.ZOOMS)
        scores = SCORE_GAIN * nn.functional.conv2d(features, self._exemplar)[:, 0].cpu().numpy()
        fine = [
            cv2.resize(each, (self.FINE,) * 2, interpolation=cv2.INTER_CUBIC) for each in scores
        ]
        best = int(np.argmax(np.max(fine, axis=(1, 2)) * [1, 0.9745, 0.9745]))
        evidence = fine[best] - fine[best].min()
        merged = 0.824 * evidence / (evidence.sum() + 1e-12) + 0.176 * self.WINDOW
        peak = np.array(divmod(merged.argmax(), self.FINE))[::-1] - (self.FINE - 1) / 2
        centre = self._centre + peak * STRIDE / 16 * self._pixel() * self.ZOOMS[best]
        self._centre = np.clip(centre, 0, frame.shape[1::-1])
        self._size = self._size * (1 + 0.59 * (self.ZOOMS[best] - 1))
        return np.concatenate([self._centre - self._size / 2, self._size])

    def _pixel(self) -> float:
        return np.sqrt((self._size + self._size.mean()).prod()) / EXEMPLAR_SIDE

    @torch.inference_mode()
    def _embed(self, frame: np.ndarray, side: int, zooms: np.ndarray) -> torch.Tensor:
        import cv2

        def crop(pixel: float) -> np.ndarray:
            corner = self._centre - 0.5 - pixel * (side - 1) / 2
            warp = np.column_stack([pixel * np.eye(2), corner])
            flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
            return cv2.warpAffine(frame, warp, (side, side), flags=flags, borderValue=self._fill)

        crops = torch.from_numpy(np.stack([crop(zoom * self._pixel()) for zoom in zooms]))
        return shipped_backbone(self._device)(crops.to(self._device).permute(0, 3, 1, 2).float())
