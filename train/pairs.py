"""Batches of pairs from prepared data sets.

A batch is a function of the seed and the step alone. So a run resumes exactly, and each process
can load just its own part of the same batch.
"""

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple

import grain
import numpy as np
import simplejpeg
import tensorflow_datasets as tfds
from jaxtyping import Array, Float, Int, UInt8
from tensorflow_datasets.proto import tf_example_pb2

from train.records import Index

TRANSFERS = 4
"""Batches on their way to the devices at once; one thread cannot copy fast enough for a GPU."""


class Pairs(NamedTuple):
    """Centred crops of one target at two times, with its size in each and both `bounds`."""

    exemplar: UInt8[Array | np.ndarray, "*batch small small 3"]
    search: UInt8[Array | np.ndarray, "*batch large large 3"]
    first_size: Float[Array | np.ndarray, "*batch 2"]
    size: Float[Array | np.ndarray, "*batch 2"]
    bounds: Float[Array | np.ndarray, "*batch 2 4"]


class Corpus:
    """One split of one prepared data set. It opens its files in the process that uses it."""

    def __init__(self, folder: Path, split: str, weight: float) -> None:
        self.folder, self.split, self.weight = folder, split, weight

    @cached_property
    def index(self) -> Index:
        return Index.load(self.folder, self.split)

    @cached_property
    def source(self) -> Any:
        raw = tfds.decode.DeserializeMethod.RAW_BYTES
        return tfds.builder_from_directory(self.folder).as_data_source(
            self.split, deserialize_method=raw
        )

    def read(self, record: int) -> Any:
        """A record's features. TFDS's own decoding would open both images, and more slowly."""
        return tf_example_pb2.Example.FromString(self.source[record]).features.feature

    def draw(self, random: np.random.Generator, count: int, gap: int) -> Int[np.ndarray, "count 2"]:
        """Draw a video, one of its tracks, a frame, and another at most `gap` along the track.

        A track of one frame is paired with itself.
        """
        records, track_starts, video_starts = self.index
        video = random.integers(len(video_starts) - 1, size=count)
        track = random.integers(video_starts[video], video_starts[video + 1])
        start, end = track_starts[track], track_starts[track + 1]
        first = random.integers(start, end)
        low, high = np.maximum(start, first - gap), np.minimum(end - 1, first + gap)
        second = random.integers(low, np.maximum(high, low + 1))
        second += (second >= first) & (high > low)
        return records[np.stack([first, second], axis=1)]


class Sampler(NamedTuple):
    """Maps a step to this process's part of that step's batch.

    Attributes:
        corpora: Mixed by their weights.
        sides: How much of the stored exemplar and search crops to keep.
        part: This process's rows of the batch.
    """

    corpora: Sequence[Corpus]
    batch_size: int
    frame_gap: int
    sides: tuple[int, int]
    seed: int
    part: slice = slice(None)

    def draw(self, step: int) -> Int[np.ndarray, "batch 3"]:
        """Each pair's corpus, exemplar record and search record."""
        random = np.random.default_rng([self.seed, step])
        weights = np.array([corpus.weight for corpus in self.corpora])
        rows = np.empty((self.batch_size, 3), int)
        rows[:, 0] = random.choice(len(weights), self.batch_size, p=weights / weights.sum())
        for number, corpus in enumerate(self.corpora):
            own = rows[:, 0] == number
            rows[own, 1:] = corpus.draw(random, own.sum(), self.frame_gap)
        return rows[self.part]

    def load(self, step: int, allocate: Callable[..., np.ndarray] = np.empty) -> Pairs:
        rows = self.draw(step)
        exemplars, searches = (
            allocate((len(rows), side, side, 3), np.uint8) for side in self.sides
        )
        sizes = np.empty((2, len(rows), 2), np.float32)
        bounds = np.empty((len(rows), 2, 4), np.float32)
        for row, (corpus, *records) in enumerate(rows):
            first, second = (self.corpora[corpus].read(each) for each in records)
            _decode_middle(first["exemplar"].bytes_list.value[0], exemplars[row])
            _decode_middle(second["search"].bytes_list.value[0], searches[row])
            sizes[:, row] = [each["size"].float_list.value[:] for each in (first, second)]
            bounds[row] = [each["bounds"].float_list.value[:] for each in (first, second)]
        return Pairs(exemplars, searches, sizes[0], sizes[1], bounds)


def batches(
    sampler: Sampler, steps: range, workers: int, upload: Callable[[Pairs], Pairs]
) -> Generator[Pairs]:
    """Load batches ahead, in `workers` processes or else in a thread, and upload them."""
    # Decoding straight into shared memory saves Grain a copy of every batch.
    allocate = grain.multiprocessing.SharedMemoryArray if workers else np.empty
    load = partial(sampler.load, allocate=allocate)
    dataset = grain.MapDataset.range(steps.start, steps.stop).map(load)
    loader = dataset.to_iter_dataset(grain.ReadOptions(num_threads=0, prefetch_buffer_size=0))
    if workers:
        loader = loader.mp_prefetch(grain.MultiprocessingOptions(workers))
    iterator = iter(grain.experimental.ThreadPrefetchIterDataset(loader, prefetch_buffer_size=2))
    uploads: deque[Future[Pairs]] = deque()
    try:
        with ThreadPoolExecutor(TRANSFERS) as pool:
            for batch in iterator:
                uploads.append(pool.submit(upload, batch))
                if len(uploads) == TRANSFERS:
                    yield uploads.popleft().result()
            yield from (each.result() for each in uploads)
    finally:
        iterator.close()


def _decode_middle(jpeg: bytes, out: UInt8[np.ndarray, "side side 3"]) -> None:
    pixels = simplejpeg.decode_jpeg(jpeg, fastdct=True, fastupsample=True)
    rim = (len(pixels) - len(out)) // 2
    out[...] = pixels[rim : rim + len(out), rim : rim + len(out)]
