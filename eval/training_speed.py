"""Time training in pairs a second, beside the same network in PyTorch with bfloat16.

Ours is timed whole: reading, decoding, uploading, augmenting and the step. PyTorch is given
finished crops that are already on the GPU, channels last, so its figure is an upper bound.
"""

import argparse
import os
import time
from collections.abc import Callable

import jax

from tcoot_jax.options import configure, parse_settings
from tcoot_jax.runtime.cache import enable_compilation_cache
from tcoot_jax.trackers.network import EXEMPLAR_SIDE, STRIDE
from train.loop import Data, Trainer
from train.pairs import Pairs
from train.recipes import RECIPES, Recipe
from train.siamfc import default_workers, weighted_folder


def steps_per_second(
    step: Callable[[], object], finish: Callable[[], object], warm_up: int, count: int
) -> float:
    for _ in range(warm_up):
        step()
    finish()
    began = time.perf_counter()
    for _ in range(count):
        step()
    finish()
    return count / (time.perf_counter() - began)


def time_ours(recipe: Recipe, data: Data, workers: int, count: int) -> dict[str, float]:
    trainer = Trainer(recipe, data)
    state = trainer.initial_state()

    def rate(next_pairs: Callable[[], Pairs], warm_up: int, count: int) -> float:
        def step() -> None:
            nonlocal state
            state, _ = trainer.step(state, next_pairs())

        return recipe.batch_size * steps_per_second(
            step, lambda: jax.block_until_ready(state), warm_up, count
        )

    with trainer.batches(0, workers) as loader:
        pairs = next(loader)
        # The warm-up uses up every batch that was loaded while the step compiled.
        whole = rate(lambda: next(loader), 4 * workers + 10, count)
    return {"ours, input included": whole, "ours, step alone": rate(lambda: pairs, 3, count // 3)}


def time_pytorch(recipe: Recipe, count: int) -> float:
    import torch

    from eval.torch_siamfc import TorchSiamFC

    device = "cuda" if torch.cuda.is_available() else "cpu"
    torch.backends.cudnn.benchmark = True
    network = TorchSiamFC().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload,unused-ignore]
    optimiser = torch.optim.SGD(network.parameters(), 1e-3, momentum=0.9, weight_decay=5e-4)
    exemplars, searches = (
        255 * torch.rand(recipe.batch_size, side, side, 3, device=device).permute(0, 3, 1, 2)
        for side in (EXEMPLAR_SIDE, recipe.search_side)
    )
    side = (recipe.search_side - EXEMPLAR_SIDE) // STRIDE + 1
    labels = torch.rand(recipe.batch_size, side, side, device=device).round()

    def step() -> None:
        with torch.autocast(device, torch.bfloat16):
            scores = network(exemplars, searches)
        optimiser.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(scores.float(), labels).backward()
        optimiser.step()

    finish = torch.cuda.synchronize if device == "cuda" else lambda: None
    return recipe.batch_size * steps_per_second(step, finish, 5, count)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m eval.training_speed", description=__doc__)
    parser.add_argument("--data", type=weighted_folder, action="append", required=True)
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="FIELD=VALUE",
        help="override the paper recipe",
    )
    parser.add_argument("--workers", type=int, default=default_workers())
    parser.add_argument("--steps", type=int, default=300, help="to time")
    arguments = parser.parse_args()
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # leave memory for PyTorch
    enable_compilation_cache()
    recipe = configure(RECIPES["paper"], {"batch_size": 256} | parse_settings(arguments.set))

    print(f"{jax.devices()[0].device_kind}, {os.cpu_count()} cores, batch {recipe.batch_size}")
    rates = time_ours(recipe, arguments.data, arguments.workers, arguments.steps)
    rates["PyTorch, step alone"] = peer = time_pytorch(recipe, arguments.steps // 6)
    for name, rate in rates.items():
        print(f"{name:22} {rate:8,.0f} pairs/s  {rate / peer:5.2f}x")


if __name__ == "__main__":
    main()
