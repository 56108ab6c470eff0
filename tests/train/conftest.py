import pytest

from tests.helpers import write_vid
from train.prepare import prepare


@pytest.fixture(scope="session")
def prepared(tmp_path_factory, clip):
    """A generated VID tree with two training snippets, a still and a validation snippet."""
    root = tmp_path_factory.mktemp("vid")
    frames, boxes = clip
    parts = {
        "train/a/one": slice(8),
        "train/a/two": slice(8, 16),
        "train/b/still": slice(16, 17),
        "val/four": slice(17, 24),
    }
    for name, part in parts.items():
        write_vid(
            root / "raw",
            name,
            frames[part],
            [{0: box.round(), 1: (250, 60, 40, 30)} for box in boxes[part]],
        )
    prepare(root / "raw", root / "prepared")
    return root / "prepared"
