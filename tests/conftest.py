import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tcoot_jax.demo.scene import Scene

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"


def pytest_configure(config):
    # Tests and the commands that they start share compilations, away from the user's own cache.
    import jax

    cache = str(ROOT / ".pytest_cache" / "compiled")
    os.environ.update(
        JAX_COMPILATION_CACHE_DIR=cache, JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0.3"
    )
    jax.config.update("jax_compilation_cache_dir", cache)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.3)


@pytest.fixture(scope="session")
def clip():
    """The first frames of the demo's scene, and the target's boxes."""
    scene = Scene(length=24)
    return np.stack(list(scene)), scene.boxes


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip(f"the real data is not in {SHARED}")
    return SHARED


@pytest.fixture(scope="session")
def real_data(shared, tmp_path_factory):
    """Unpacks the named sets or sequences, and returns the folder that holds them."""
    folder = tmp_path_factory.mktemp("real")

    def unpack(*names):
        subprocess.run([sys.executable, shared / "unpack.py", folder, *names], check=True)
        return folder

    return unpack
