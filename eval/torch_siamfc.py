"""The 2016 network in PyTorch, as a peer to time and check ours against.

Its parameters have the names of siamfc-pytorch's checkpoints.
"""

from collections import OrderedDict

import torch
from torch import nn

from tcoot_jax.trackers.network import BACKBONES, NORM_EPSILON, NORM_RATE, SCORE_GAIN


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
