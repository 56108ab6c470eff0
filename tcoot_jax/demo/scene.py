"""A synthetic thermal street: a walker passes a look-alike and a tree, and the camera jolts."""

import dataclasses
from collections.abc import Iterator
from functools import cached_property

import numpy as np
from jaxtyping import Float, UInt8
from PIL import Image, ImageDraw
from scipy import ndimage

Plane = Float[np.ndarray, "rows columns"]

WIDTH, HEIGHT = 480, 320
MARGIN = 48
"""The world reaches this far beyond the picture, for the camera to move in."""
HORIZON = 170
TREE_X = 330
TRUNK_RADIUS = 9
JOLT_FRAME = 145
OVERSAMPLING = 4


@dataclasses.dataclass(frozen=True)
class Walker:
    """Someone who walks in a straight line. Positions are of the feet, in world pixels."""

    start: tuple[float, float]
    velocity: tuple[float, float]
    height: float
    growth: float
    warmth: float

    def box(self, number: int) -> Float[np.ndarray, "4"]:
        x, y = np.add(self.start, np.multiply(self.velocity, number))
        height = self.height + self.growth * number
        return np.array([x - 0.2 * height, y - height, 0.4 * height, height])

    def paint(self, world: Plane, number: int) -> None:
        left, top, width, height = self.box(number)
        corner = np.floor([left - width / 2, top - 2]).astype(int)
        size = (int(2 * width) * OVERSAMPLING, int(height + 6) * OVERSAMPLING)
        sprite = Image.new("LA", size)
        draw = ImageDraw.Draw(sprite)
        facing = np.sign(self.velocity[0])

        def limb(joints: list[tuple[float, float]], thickness: float, warmth: float) -> None:
            """Joints are (forwards, downwards) from the crown, in body heights."""
            places = np.array(joints) * [facing, 1] * height + [left + width / 2, top] - corner
            places, radius = places * OVERSAMPLING, thickness * height * OVERSAMPLING / 2
            ink = (round(warmth * self.warmth), 255)
            draw.line(places.ravel().tolist(), ink, round(2 * radius))
            for place in places:
                draw.ellipse([*(place - radius), *(place + radius)], ink)

        def side(phase: float, shade: float) -> None:
            swing, lift = np.sin(phase), max(np.cos(phase), 0)
            knee, foot = (0.08 * swing + 0.03 * lift, 0.73), (0.15 * swing, 0.965 - 0.04 * lift)
            limb([(0, 0.51), knee], 0.105, 0.84 * shade)
            limb([knee, foot, (foot[0] + 0.04, foot[1])], 0.07, 0.76 * shade)
            hand = (0.03 - 0.13 * swing, 0.5)
            limb([(0, 0.22), (-0.07 * swing - 0.01, 0.36), hand], 0.062, 0.86 * shade)
            limb([hand], 0.06, shade)

        phase = 0.26 * number + self.start[0]
        side(phase + np.pi, 0.9)
        limb([(0, 0.25), (0, 0.47)], 0.18, 0.74)
        limb([(0.005, 0.12), (0, 0.17)], 0.06, 0.95)
        limb([(0.012, 0.06), (0.015, 0.08)], 0.115, 1)
        side(phase, 1)
        layers = np.asarray(sprite, np.float32).reshape(
            size[1] // OVERSAMPLING, OVERSAMPLING, -1, OVERSAMPLING, 2
        )
        heat, cover = layers.mean(axis=(1, 3)).transpose(2, 0, 1)
        rows, columns = np.indices(heat.shape) + corner[::-1, None, None]
        seen = (rows >= 0) & (rows < world.shape[0]) & (columns >= 0) & (columns < world.shape[1])
        place = rows[seen], columns[seen]
        world[place] = world[place] * (1 - cover[seen] / 255) + heat[seen]


TARGET = Walker((105, 288), (1.9, 0.1), height=72, growth=0.06, warmth=235)
LOOK_ALIKE = Walker((330, 256), (-1.2, 0.02), height=62, growth=0, warmth=222)


@dataclasses.dataclass(frozen=True)
class Scene:
    """An iterable of 8-bit grey frames, with the target's true `boxes`.

    Attributes:
        length: The number of frames. The target leaves the picture after about 210.
        seed: Chooses the textures, the buildings and the noise.
    """

    length: int = 200
    seed: int = 0

    def __len__(self) -> int:
        return self.length

    @cached_property
    def boxes(self) -> Float[np.ndarray, "frames 4"]:
        return np.array(
            [TARGET.box(number) - [*_camera(number), 0, 0] for number in range(self.length)]
        )

    def __iter__(self) -> Iterator[UInt8[np.ndarray, "height width"]]:
        random = np.random.default_rng(self.seed)
        background, (tree, tree_cover) = _street(random), _tree(random)
        y, x = np.ogrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j]
        # An uncooled sensor has darker corners, and an offset for each column.
        sensor = -7 * (x**2 + y**2) + random.normal(0, 0.9, WIDTH)
        for number in range(self.length):
            world = background.copy()
            LOOK_ALIKE.paint(world, number)
            TARGET.paint(world, number)
            world += tree_cover * (tree - world)
            view = ndimage.shift(world, -_camera(number)[::-1], order=1)[:HEIGHT, :WIDTH]
            view = ndimage.gaussian_filter(view, 0.8) + sensor + random.normal(0, 2.2, view.shape)
            yield view.clip(0, 255).round().astype(np.uint8)


def _camera(number: int) -> Float[np.ndarray, "2"]:
    """The picture's top-left corner in the world: a slow sway, and a jolt that dies away."""
    sway = np.array([3 * np.sin(number / 19), 2 * np.sin(number / 13)])
    since = number - JOLT_FRAME
    return MARGIN + sway + (since >= 0) * np.exp(-abs(since) / 70) * np.array([-44, -24])


def _texture(random: np.random.Generator, *grains: float | tuple[float, float]) -> Plane:
    """Smooth noise of unit deviation, summed over several grain sizes."""
    shape = (HEIGHT + 2 * MARGIN, WIDTH + 2 * MARGIN)
    layers = (ndimage.gaussian_filter(random.normal(size=shape), grain) for grain in grains)
    return (sum(layer / layer.std() for layer in layers) / len(grains) ** 0.5).astype(np.float32)


def _street(random: np.random.Generator) -> Plane:
    rows = np.arange(HEIGHT + 2 * MARGIN, dtype=np.float32)[:, None]
    world = 20 + 0.2 * rows + 3 * _texture(random, (9, 40))
    masonry, left = _texture(random, 1, 8), 0
    while left < world.shape[1]:
        right, top = left + random.integers(70, 125), random.integers(70, 125)
        walls = np.s_[top : HORIZON + 20, left:right]
        world[walls] = random.uniform(78, 104) + 3 * masonry[walls]
        world[top : top + 5, left:right] -= 24
        for y in range(top + 14, HORIZON - 8, 25):
            for x in range(left + 9, right - 15, 21):
                world[y : y + 14, x : x + 10] += random.choice([-22, -14, 26, 52])
        left = int(right + random.integers(0, 22))
    ground = 84 + 0.06 * (rows - HORIZON) + 6 * _texture(random, (0.7, 1.6), (2, 7), (9, 30))
    pavement = (rows > 238) & (rows < 322)
    ground = np.where(pavement, 0.55 * ground + 57, ground) - 13 * np.isin(
        rows, [237, 238, 322, 323]
    )
    hedge = 60 + 8 * _texture(random, 1.2, 4)
    world = np.where(rows > HORIZON + 4 * _texture(random, 2.5, 12), hedge, world)
    return np.where(rows > HORIZON + 32, ground, world).astype(np.float32)


def _tree(random: np.random.Generator) -> tuple[Plane, Plane]:
    """The occluder's temperature, and how much of each pixel it covers."""
    rows, columns = np.ogrid[: HEIGHT + 2 * MARGIN, : WIDTH + 2 * MARGIN]
    bend = 3 * np.sin(rows / 37)
    trunk = (np.abs(columns - TREE_X - bend) < TRUNK_RADIUS + 6 * np.exp((rows - 345) / 14)) & (
        rows < 345
    )
    reach = np.hypot((columns - TREE_X) / 88, (rows - 85) / 72)
    crown = reach + 0.13 * _texture(random, 2, 6) < 1
    bark = 108 + 7 * _texture(random, (7, 1)) - 0.9 * (columns - TREE_X)
    heat = np.where(crown, 70 + 10 * _texture(random, 1.2, 5), bark)
    cover = ndimage.gaussian_filter((crown | trunk & (rows > 85)).astype(np.float32), 0.6)
    return heat.astype(np.float32), cover
