import av
import numpy as np
import pytest
from PIL import Image
from tqdm import tqdm

from tcoot_jax import Frame, InputError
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
    Image.new("RGB", (6, 4), (102, 102, 0)).convert(mode).save(tmp_path / name)
    found = pixels(tmp_path)
    assert found.shape == (1, 4, 6, channels)
    np.testing.assert_allclose(found[0, 0, 0], [102, 102, 0] if channels == 3 else 90, atol=2)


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


def test_timestamps_are_ordered_as_numbers(tmp_path):
    for level, name in enumerate(["0.05", "0.1", "0.15", "0.2"]):
        Image.new("L", (4, 4), level).save(tmp_path / f"{name}.png")
    assert pixels(tmp_path)[:, 0, 0, 0].tolist() == [0, 1, 2, 3]


def test_two_files_for_one_frame_are_refused(tmp_path):
    for name in ("1.jpg", "1.png"):
        Image.new("L", (4, 4)).save(tmp_path / name)
    with pytest.raises(InputError, match="both"):
        open_source(tmp_path)


def test_a_big_endian_multi_page_tiff(tmp_path):
    first, *rest = (Image.fromarray(np.full((4, 6), level, ">u2")) for level in (7000, 7001, 7002))
    first.save(tmp_path / "stack.tif", save_all=True, append_images=rest)
    assert pixels(tmp_path / "stack.tif")[:, 0, 0, 0].tolist() == [7000, 7001, 7002]


def test_sound_that_outlasts_the_picture_is_no_truncation(tmp_path):
    with av.open(str(tmp_path / "talk.mkv"), "w") as container:
        video = container.add_stream("ffv1", 10, width=16, height=16, pix_fmt="gray")
        audio = container.add_stream("pcm_s16le", 8000, layout="mono")
        container.mux(
            video.encode(av.VideoFrame.from_ndarray(np.zeros((16, 16), np.uint8), "gray"))
        )
        sound = av.AudioFrame.from_ndarray(np.zeros((1, 24000), np.int16), layout="mono")
        sound.sample_rate, sound.pts = 8000, 0
        container.mux([*audio.encode(sound), *video.encode()])
    assert len(pixels(tmp_path / "talk.mkv")) == 1


@pytest.mark.parametrize("total", [3, None])
def test_a_wrapped_generator_keeps_its_first_frame(total):
    frames = (np.full((4, 4), level, np.uint8) for level in range(3))
    source = open_source(tqdm(frames, total=total, disable=True))
    source.first()
    assert pixels(source)[:, 0, 0, 0].tolist() == [0, 1, 2]


def test_a_padded_frame_gives_its_image():
    array = np.arange(48, dtype=np.uint8).reshape(6, 8)
    assert (
        pixels([Frame(array, np.array([3, 2]), np.array([-1, 0]))])[0, ..., 0] == array[:2, 1:4]
    ).all()
