"""Keep compiled programs on disk, so that only the first run waits for them."""

import contextlib
import functools
import hashlib
import os
import pickle
import platform
import tempfile
from pathlib import Path
from typing import Any

import flax
import jax
import platformdirs
from jax.experimental import serialize_executable
from jax.experimental.compilation_cache import compilation_cache

_program_folder: Path | None = None


@functools.cache
def enable_compilation_cache() -> None:
    """Use the user's cache folder, unless JAX's own cache has been configured or turned off."""
    if jax.config.values["jax_compilation_cache_dir"] is None:
        compilation_cache.set_cache_dir(platformdirs.user_cache_dir("tcoot-jax"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        compilation_cache.reset_cache()  # JAX may already have decided that there is no cache


def skip_traces() -> None:
    """Let `compiled` find a program by its arguments and this package's source, without tracing.

    JAX's cache needs the trace, which takes seconds. It is turned off, because a program that was
    loaded from it cannot be stored again. This is for a process that runs only our own code, since
    other code could change what a function computes. Call it before anything is compiled.
    """
    global _program_folder
    enable_compilation_cache()
    folder = jax.config.values["jax_compilation_cache_dir"]
    if folder and "://" not in folder and jax.config.values["jax_enable_compilation_cache"]:
        _program_folder = Path(folder)
        jax.config.update("jax_enable_compilation_cache", False)
        compilation_cache.reset_cache()


def compiled(function: Any, *arguments: Any) -> jax.stages.Compiled:
    """A jitted function, compiled for arguments like these."""
    if _program_folder is None:
        return function.lower(*arguments).compile()
    leaves, structure = jax.tree.flatten(arguments)
    devices = next(list(leaf.devices()) for leaf in leaves if isinstance(leaf, jax.Array))
    signature = function.__name__, structure, [*map(jax.typeof, leaves)], devices, _circumstances()
    path = _program_folder / f"tcoot-{hashlib.sha256(repr(signature).encode()).hexdigest()}"
    with contextlib.suppress(Exception):  # whatever is wrong with the file, compiling replaces it
        code, inputs, outputs = pickle.loads(path.read_bytes())
        return serialize_executable.deserialize_and_load(
            code, inputs, outputs, execution_devices=devices
        )
    program = function.lower(*arguments).compile()
    with contextlib.suppress(Exception):  # a program that cannot be stored still runs
        content = pickle.dumps(serialize_executable.serialize(program))
        path.parent.mkdir(parents=True, exist_ok=True)
        # Not `io.atomic`, because several threads may write the same program at once.
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
            file.write(content)
        Path(file.name).replace(path)
    return program


@functools.cache
def _circumstances() -> list[object]:
    """All else that a program depends on. It is machine code, so that includes the machine."""
    files = sorted(Path(__file__).parent.parent.rglob("*.py"))
    source = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    device = jax.local_devices()[0]
    versions = jax.__version__, flax.__version__, device.client.platform_version
    settings = sorted(item for item in os.environ.items() if item[0].startswith(("JAX_", "XLA_")))
    return [source, versions, settings, platform.node(), device.device_kind]
