import av
import numpy as np
import pytest
from PIL import Image

from tcoot_jax import InputError
from tcoot_jax.io.sources import open_source
from tcoot_jax.io.video import video_writer
from tests.helpers import write_frames


def pixels(source):
    return np.array([picture.pixels for picture in open_source(source)])


def test_folders_are_read_in_the_order_of_their_numbers(tmp_path):
    write_frames(tmp_path, [np.full((4, 6), number, np.uint8) for number in range(12)], "é{}.PNG")
    (tmp_path / "notes.txt").write_text("not a frame")
    (tmp_path / "._é1.PNG").write_text("a resource fork")
    assert pixels(tmp_path)[:, 0, 0, 0].tolist() == list(range(12))


@pytest.mark.parametrize(
    ("mode", "name", "channels"),
    [
        ("L", "1.jpg", 1),
        ("RGB", "1.JPEG", 3),
        ("RGBA", "1.png", 3),
        ("LA", "1.png", 1),
        ("P", "1.png", 3),
    ],
)
def test_images_keep_grey_or_colour(tmp_path, mode, name, channels):
    Image.new("RGB", (6, 4), (102, 102, 102)).convert(mode).save(tmp_path / name)
    found = pixels(tmp_path)
    assert found.shape == (1, 4, 6, channels) and (found == 102).all()


def test_sixteen_bits_survive_png_and_ffv1(tmp_path):
    frames = np.random.default_rng(0).integers(7000, 8000, (3, 16, 24), np.uint16)
    with av.open(str(tmp_path / "deep.mkv"), "w") as container:
        stream = container.add_stream("ffv1", 25, width=24, height=16, pix_fmt="gray16le")
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="gray16le")))
        container.mux(stream.encode())
    for source in (tmp_path / "deep.mkv", write_frames(tmp_path / "stills", frames)):
        assert (pixels(source)[..., 0] == frames).all()


def test_a_written_video_reads_back_with_its_times(tmp_path):
    with video_writer(tmp_path / "odd.mp4", 20) as write:
        for level in (40, 120, 200):
            write(np.full((33, 47, 3), level, np.uint8))
    times, frames = zip(*open_source(tmp_path / "odd.mp4"), strict=True)
    np.testing.assert_allclose(times, [0, 0.05, 0.1])
    np.testing.assert_allclose(np.mean(frames, axis=(1, 2, 3)), [40, 120, 200], atol=3)
    assert [path.name for path in tmp_path.iterdir()] == ["odd.mp4"]


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_a_truncated_image_is_named(tmp_path, clip, suffix):
    write_frames(tmp_path, clip[0][:2], "{}." + suffix)
    broken = tmp_path / f"2.{suffix}"
    broken.write_bytes(broken.read_bytes()[:2000])
    with pytest.raises(InputError, match=f"2.{suffix}: unreadable"):
        pixels(tmp_path)
