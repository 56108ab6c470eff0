"""Keep compiled programs on disk, so that only the first run waits for them."""

import functools

import jax
import platformdirs
from jax.experimental.compilation_cache import compilation_cache


@functools.cache
def enable_compilation_cache() -> None:
    """Use the user's cache folder, unless JAX's own cache has been configured or turned off."""
    if jax.config.values["jax_compilation_cache_dir"] is None:
        compilation_cache.set_cache_dir(platformdirs.user_cache_dir("tcoot-jax"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
        compilation_cache.reset_cache()  # JAX may already have decided that there is no cache
