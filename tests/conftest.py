import os
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

from tcoot_jax.demo.scene import Scene

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"


def configure(name, value):
    """For this process and for the commands that it starts."""
    os.environ[name.upper()] = str(value)
    jax.config.update(name, value)


def pytest_addoption(parser):
    parser.addoption("--optimised", action="store_true", help="compile as for users, which is slow")


def pytest_configure(config):
    """Most tests compile a tracker to run a few frames, so they ask XLA for its least effort."""
    if not config.getoption("optimised") and jax.__version_info__ < (0, 11):  # later ones lack it
        os.environ["XLA_FLAGS"] = "--xla_cpu_use_fusion_emitters=false"
    configure("jax_compilation_cache_dir", str(ROOT / ".pytest_cache" / "compiled"))
    configure("jax_persistent_cache_min_compile_time_secs", 0.3)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    optimised = item.config.getoption("optimised") or item.get_closest_marker("optimised")
    configure("jax_disable_most_optimizations", not optimised)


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
