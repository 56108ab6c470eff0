"""How far Staple and SiamFC are from this device's limits of arithmetic and of memory traffic.

The limits are measured, on a large matrix product and a large sum. A step's arithmetic is XLA's
count for direct convolutions, and its least traffic is to read and write its state and to read its
weights.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import tcoot_jax as tj
from eval.speed import footage, interfaces
from eval.speed.timing import hardware, seconds
from tcoot_jax.runtime.cache import enable_compilation_cache


def best_seconds(function: jax.stages.Wrapped, *arguments: jax.Array) -> float:
    return min(seconds(partial(function, *arguments)) for _ in range(10))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m eval.speed.limit", description=__doc__)
    parser.add_argument("--lanes", type=int, default=1)
    lanes = parser.parse_args().lanes
    enable_compilation_cache()
    side = 2048 if jax.default_backend() == "cpu" else 8192
    square, long = jnp.ones((side, side)), jnp.ones(2**27)
    arithmetic = 2 * side**3 / best_seconds(jax.jit(jnp.matmul), square, square)
    traffic = long.nbytes / best_seconds(jax.jit(jnp.sum), long)
    print(f"{hardware()}: {arithmetic / 1e9:,.0f} GFLOP/s, {traffic / 1e9:,.0f} GB/s")

    with tempfile.TemporaryDirectory() as root:
        footage.write("grey", Path(root))
        clip = footage.Footage(Path(root), "large")
        # XLA counts a loop's body once, so SiamFC is counted at one size and without Winograd's.
        plain = tj.make("siamfc", scales=1, precision="bfloat16")
        counted = {"staple": (tj.make("staple"), 1), "siamfc": (plain, 3)}
        for name, (tracker, times) in counted.items():
            frame = clip.frames[0]
            state = jax.eval_shape(tracker.init, frame, clip.boxes[0])
            with jax.default_device("cpu"):  # a GPU gives no count before it compiles
                cost: Any = jax.jit(type(tracker).step).lower(tracker, state, frame).cost_analysis()
            operations = times * cost["flops"]
            stored, weights = (
                sum(np.size(leaf) * 4 for leaf in jax.tree.leaves(each))
                for each in (state, tracker)
            )
            run = partial(interfaces.vmap if lanes > 1 else interfaces.loop, name, clip, lanes)
            run(3)
            spent = np.median(run(50).each or []) / lanes
            print(
                f"{name}: {operations / 1e6:,.0f} MFLOP in {1000 * spent:.3f} ms,"
                f" {operations / spent / arithmetic:.1%} of the arithmetic and"
                f" {(2 * stored + weights / lanes) / spent / traffic:.1%} of the traffic"
            )


if __name__ == "__main__":
    main()
