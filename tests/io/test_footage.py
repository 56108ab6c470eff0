"""Files as cameras, phones and editors save them."""

import struct
import zlib

import av
import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from tcoot_jax import InputError
from tcoot_jax.io.images import list_images
from tcoot_jax.io.sources import open_source
from tcoot_jax.io.video import video_writer
from tests.helpers import write_frames, write_video

RANDOM = np.random.default_rng(0)
COUNTS = RANDOM.integers(7000, 8000, (5, 17, 23), np.uint16)
DEGREES = (COUNTS / 25 - 300).astype(np.float32)
COLOUR = RANDOM.integers(0, 256, (5, 17, 23, 3), np.uint8)
NOISE = RANDOM.integers(0, 256, (40, 64, 64, 3), np.uint8)


def pixels(source, *span):
    return np.array([each.pixels for each in open_source(source).between(*span)]).squeeze()


def each_file(suffix, write):
    def save(folder, frames):
        for number, frame in enumerate(frames):
            write(folder / f"{number}{suffix}", frame)
        return folder

    return save


def one_file(name, write):
    def save(folder, frames):
        write(folder / name, frames)
        return folder / name

    return save


def tiff(**options):
    return lambda path, data: tifffile.imwrite(path, data, **options)


def png(path, data):
    path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(data)))


def ffv1(stored):
    return one_file("é 日本.MKV", lambda path, frames: write_video(path, frames, stored=stored))


@pytest.mark.parametrize(
    ("frames", "save"),
    [
        (COUNTS, each_file(".PNG", png)),
        (COUNTS, each_file(".png", lambda path, data: png(path, np.dstack([data] * 3)))),
        (COUNTS, each_file(".png", lambda path, data: png(path, np.dstack([data, ~data])))),
        (257 * COLOUR.astype(np.uint16) // 3, each_file(".png", png)),
        (COUNTS, each_file(".pgm", lambda path, data: Image.fromarray(data).save(path))),
        (COUNTS, each_file(".TIF", tiff(compression="lzw", predictor=True))),
        (COUNTS, each_file(".tif", lambda path, data: tiff(photometric="miniswhite")(path, ~data))),
        (COUNTS, one_file("stack.tiff", tiff(imagej=True))),
        (COUNTS, one_file("stack.tiff", tiff(bigtiff=True, byteorder=">"))),
        (COUNTS.astype(np.int16) - 7500, one_file("stack.tif", tiff())),
        (DEGREES, each_file(".tiff", tiff(compression="zlib"))),
        (DEGREES.astype(float), one_file("stack.tif", tiff())),
        (DEGREES, each_file(".npy", np.save)),
        (COUNTS.astype(">u2"), one_file("stack.npy", np.save)),
        (COLOUR, one_file("stack.npy", np.save)),
        (np.asfortranarray(COUNTS), one_file("stack.npy", np.save)),
        (COUNTS, ffv1("gray16le")),
        (COUNTS // 2, ffv1("gray12le")),
        (COLOUR, ffv1("bgr0")),
        (
            COLOUR,
            each_file(
                ".tif",
                lambda path, data: tiff(photometric="rgb", planarconfig="separate")(
                    path, data.transpose(2, 0, 1)
                ),
            ),
        ),
        (COLOUR, lambda _, frames: np.concatenate([frames, frames[..., :1]], axis=3)),
        (COUNTS, lambda _, frames: iter(frames.astype(np.int64))),
        (COUNTS, lambda _, frames: list(map(Image.fromarray, frames))),
    ],
)
def test_every_value_survives_from_any_start(tmp_path, frames, save):
    np.testing.assert_array_equal(pixels(save(tmp_path, frames)), frames)
    np.testing.assert_array_equal(pixels(save(tmp_path, frames), 2, 4), frames[2:4])


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", None])
def test_a_palette_gives_its_colours(tmp_path, suffix):
    image = Image.fromarray(COLOUR[0]).quantize(16)
    if suffix:
        image.save(tmp_path / f"1.{suffix}")
    np.testing.assert_array_equal(pixels(tmp_path if suffix else [image]), image.convert("RGB"))


def test_an_image_under_the_wrong_suffix_is_read(tmp_path):
    Image.fromarray(COLOUR[0]).save(tmp_path / "1.jpg", "PNG")
    np.testing.assert_array_equal(pixels(tmp_path), COLOUR[0])


@pytest.mark.parametrize("code", range(1, 9))
@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_stills_are_turned_as_a_viewer_turns_them(tmp_path, code, suffix):
    image = Image.fromarray(COLOUR[0, ..., 0])
    image.getexif()[274] = code
    image.save(
        tmp_path / f"1.{suffix}", exif=image.getexif(), quality=100 if suffix == "jpg" else None
    )
    np.testing.assert_allclose(pixels(tmp_path), ImageOps.exif_transpose(image), atol=2)


@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize("mirrored", [False, True])
def test_video_is_turned_as_a_player_turns_it(tmp_path, quarters, mirrored):
    def tag(stream):
        stream.set_display_rotation(90 * quarters, hflip=mirrored)

    path = write_video(tmp_path / "phone.mov", COLOUR, "png", "rgb24", prepare=tag)
    wanted = np.rot90(COLOUR, quarters, axes=(1, 2))
    np.testing.assert_array_equal(pixels(path), wanted[:, :, ::-1] if mirrored else wanted)


@pytest.mark.parametrize("name", ["clip.mp4", "clip.mkv"])
def test_a_variable_rate_keeps_its_times_in_and_out(tmp_path, name):
    times = [0, 30, 70, 400, 410, 1000]
    source = open_source(write_video(tmp_path / name, NOISE[:6], "libx264", "yuv420p", times))
    with video_writer(tmp_path / f"copy-{name}", source.rate) as write:
        for time, frame in source:
            write(frame, time)
    for each in (source, open_source(tmp_path / f"copy-{name}")):
        assert [round(1000 * picture.time) for picture in each] == times
    assert source.between(3).first().time == pytest.approx(0.4)


@pytest.mark.parametrize(
    ("name", "options"),
    [("clip.mkv", {}), ("clip.avi", {}), ("clip.mp4", {"movflags": "faststart"})],
)
@pytest.mark.parametrize("spare", [0, 100])
def test_a_video_that_is_cut_short_names_the_frame(tmp_path, name, options, spare):
    path = write_video(tmp_path / name, NOISE, "mpeg4", "yuv420p", **options)
    assert len(pixels(path)) == 40
    with av.open(str(path)) as container:
        end = [packet.pos for packet in container.demux()][36]
    path.write_bytes(path.read_bytes()[: end + spare])
    with pytest.raises(InputError, match=r"frame 36\b"):
        pixels(path)


@pytest.mark.parametrize("share", [0.5, 0.58, 0.95])
def test_a_stack_that_is_cut_short_is_named(tmp_path, share):
    first, *rest = map(Image.fromarray, COUNTS)
    first.save(tmp_path / "stack.tif", save_all=True, append_images=rest)
    np.save(tmp_path / "stack.npy", COUNTS)
    for path in (tmp_path / "stack.tif", tmp_path / "stack.npy"):
        path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
        with pytest.raises(InputError, match=rf"frame {int(5 * share)}\b"):
            pixels(path)


@pytest.mark.parametrize("name", ["clip.mkv", "clip.avi"])
def test_a_video_that_lacks_only_its_index_is_whole(tmp_path, name):
    path = write_video(tmp_path / name, NOISE, "mpeg4", "yuv420p")
    path.write_bytes(path.read_bytes()[:-12])
    assert len(pixels(path)) == 40


def test_a_stack_without_its_pages_is_not_taken_for_one_frame(tmp_path):
    tifffile.imwrite(tmp_path / "stack.tif", COUNTS, imagej=True, truncate=True)
    with pytest.raises(InputError, match=r"frame 1.*BigTIFF"):
        pixels(tmp_path / "stack.tif")


def test_a_video_that_changes_size_names_the_frame(tmp_path):
    parts = [
        write_video(tmp_path / "part.h264", frames, "libx264", "yuv420p").read_bytes()
        for frames in (NOISE[:7], NOISE[:3, :32])
    ]
    (tmp_path / "joined.h264").write_bytes(b"".join(parts))
    with pytest.raises(InputError, match="frame 7 is 64x32"):
        pixels(tmp_path / "joined.h264", 2)


@pytest.mark.parametrize(
    ("frames", "strays"),
    [
        ("1.png 2.png 10.png", "preview.png 1.npy Thumbs.db"),
        ("IMG_8.JPG img_9.jpg IMG_10.jpeg IMG_11.jpg", "plot_v2.png IMG_8(1).JPG"),
        ("1_ab.png 2_cd.png 3_ef.png", "cover.jpg"),
        ("ir_0001.npy ir_0002.npy ir_0003.npy", "preview.png"),
        ("t_0.0.png t_0.25.png t_0.5.png t_0.75.png t_1.0.png", ""),
        ("t_0.5_ir.png t_1_ir.png t_1.25_ir.png t_1.5_ir.png", ""),
        ("cam1.8.png cam1.9.png cam1.10.png cam1.11.png", ""),
        ("a.png b.png c.png", "notes.txt"),
    ],
)
def test_stray_files_are_passed_over(tmp_path, frames, strays):
    for name in f"{frames} {strays}".split():
        (tmp_path / name).touch()
    (tmp_path / "5.png").mkdir()
    assert [path.name for path in list_images(tmp_path)] == frames.split()


def test_two_series_in_one_folder_are_refused(tmp_path):
    for pattern in ("{}.png", "{}_mask.png"):
        write_frames(tmp_path, COUNTS, pattern)
    with pytest.raises(InputError, match="different series"):
        open_source(tmp_path)


def test_a_huge_image_is_refused_from_its_header(tmp_path):
    data = bytearray(imagecodecs.png_encode(COUNTS[0]))
    data[16:20] = struct.pack(">I", 20000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "1.png").write_bytes(data)
    with pytest.raises(InputError, match="20000x17 exceed the limit"):
        pixels(tmp_path)


def test_a_pickled_array_is_refused(tmp_path):
    np.save(tmp_path / "1.npy", np.full((2, 5, 5), None))
    for source in (tmp_path, tmp_path / "1.npy"):
        with pytest.raises(InputError, match="unreadable"):
            pixels(source)


@pytest.mark.parametrize(
    ("span", "message"), [((5,), "no frames from 5 on"), ((-1,), "at least 0"), ((2, 2), "less")]
)
def test_an_empty_span_is_refused(span, message):
    with pytest.raises(InputError, match=message):
        pixels(COUNTS, *span)


def test_a_padded_jpeg_is_read_and_a_damaged_one_is_not(tmp_path):
    Image.fromarray(NOISE[0]).save(path := tmp_path / "1.jpg")
    clean, body, end = pixels(tmp_path), path.read_bytes()[:-2], b"\xff\xd9"
    path.write_bytes(body + bytes(100) + end)
    np.testing.assert_array_equal(pixels(tmp_path), clean)
    for damaged in (body[:-500], body[:-500] + end, body + b"junk" * 25 + end):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="unreadable"):
            pixels(tmp_path)
