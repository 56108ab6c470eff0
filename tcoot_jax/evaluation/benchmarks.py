"""The public benchmarks, and how their sequences' names and files give them away."""

import re
from collections.abc import Collection
from typing import NamedTuple

OTB_2013 = """
    Basketball Bolt Boy Car4 CarDark CarScale Coke Couple Crossing David David2 David3 Deer Dog1
    Doll Dudek FaceOcc1 FaceOcc2 Fish FleetFace Football Football1 Freeman1 Freeman3 Freeman4 Girl
    Ironman Jogging-1 Jogging-2 Jumping Lemming Liquor Matrix Mhyang MotorRolling MountainBike
    Shaking Singer1 Singer2 Skating1 Skiing Soccer Subway Suv Sylvester Tiger1 Tiger2 Trellis
    Walking Walking2 Woman
"""
OTB_100 = f"""{OTB_2013}
    Biker Bird1 Bird2 BlurBody BlurCar1 BlurCar2 BlurCar3 BlurCar4 BlurFace BlurOwl Board Bolt2 Box
    Car1 Car2 Car24 ClifBar Coupon Crowds Dancer Dancer2 Diving Dog DragonBaby Girl2 Gym Human2
    Human3 Human4-2 Human5 Human6 Human7 Human8 Human9 Jump KiteSurf Man Panda RedTeam Rubik Skater
    Skater2 Skating2-1 Skating2-2 Surfer Toy Trans Twinnings Vase
"""
VOT_TIR_2015 = """
    birds car crossing crouching crowd depthwise_crossing garden hiding horse jacket
    mixed_distractors quadrocopter quadrocopter2 rhino_behind_tree running_rhino saturated selma
    soccer street trees
"""
VOT_TIR_2016 = """
    bird birds boat1 boat2 car1 car2 crouching crowd depthwise_crossing dog excavator garden hiding
    jacket mixed_distractors quadrocopter quadrocopter2 ragged running_rhino saturated selma soccer
    street trees1 trees2
"""
PTB_TIR = r"""
    airplane birds campus\d circle\d classroom\d conversation crossing crossroad\d crouching crowd\d
    distractor\d fighting hiding jacket meetion\d park\d patrol\d phone\d road\d room\d sandbeach
    saturated school\d sidewalk\d soldier stranger\d street\d walking
"""

OTB_ATTRIBUTES = "IV OPR SV OCC DEF MB FM IPR OV BC LR"
LASOT_ATTRIBUTES = "IV POC DEF MB CM ROT BC VC SV FOC FM OV LR ARC"
PTB_TIR_ATTRIBUTES = "DEF OCC SV BC LR FM MB OV IV TC"
LSOTB_TIR_ATTRIBUTES = "DEF OCC DIS BC OV SV FM MB TC IV LR ARC VM DM SUR HH"

MOSTLY = 0.75
"""The share of a folder's sequences that must be a benchmark's own for it to be recognised."""


class Benchmark(NamedTuple):
    """A public data set.

    Attributes:
        layouts: The values of `Sequence.layout` that it comes in.
        patterns: Regular expressions for its sequences' names, between spaces.
        sizes: The numbers of targets in its whole editions or splits.
        rules: The name of its toolkit's rules.
        attributes: The columns of its toolkit's attribute files, which have no heading.
    """

    name: str
    layouts: tuple[str, ...]
    patterns: str
    sizes: tuple[int, ...]
    rules: str = "plain"
    attributes: str = ""

    def has(self, sequence: str) -> bool:
        return bool(re.fullmatch("|".join(self.patterns.split()), canonical(sequence), re.I))

    def fits(self, sequence: str, layout: str) -> bool:
        """Toolkits respell names, but a download's folders do not: `panda` is not OTB's `Panda`."""
        exact = re.fullmatch("|".join(self.patterns.split()), sequence)
        return layout in self.layouts and (
            self.has(sequence) if layout == "labels" else bool(exact)
        )


_TOOLKIT = ("otb", "labels")
BENCHMARKS = (
    Benchmark("OTB-100", _TOOLKIT, OTB_100, (100,), "otb", OTB_ATTRIBUTES),
    Benchmark("OTB-2013", _TOOLKIT, OTB_2013, (51,), "otb", OTB_ATTRIBUTES),
    Benchmark("PTB-TIR", _TOOLKIT, PTB_TIR, (60,), "otb", PTB_TIR_ATTRIBUTES),
    Benchmark("LSOTB-TIR", _TOOLKIT, r"[a-z]+_[DHSV]_\d{3}", (120,), "otb", LSOTB_TIR_ATTRIBUTES),
    Benchmark(
        "LaSOT", ("lasot", "labels"), r"[a-z_]+-\d+", (280, 150, 1400), "lasot", LASOT_ATTRIBUTES
    ),
    Benchmark("GOT-10k", ("got10k",), ".+", (180, 9335), "got10k"),
    Benchmark("Anti-UAV", ("anti-uav",), ".+", (91, 67, 90, 100, 120, 140, 160, 200)),
    Benchmark("LTIR", ("vot", "plain"), r"(8|16)_\w+", (20,)),
    Benchmark("VOT-TIR2015", ("vot", "plain"), VOT_TIR_2015, (20,)),
    Benchmark("VOT-TIR2016", ("vot", "plain"), VOT_TIR_2016, (25,)),
    Benchmark("VOT", ("vot",), ".+", (60, 16, 25, 35, 50, 62)),
)


def canonical(name: str) -> str:
    """One spelling for the toolkits' `Jogging-1`, `jogging_1` and `Jogging.1`."""
    name = re.sub(r"^(jogging|skating2|human4)[._]", r"\1-", name.casefold())
    return "human4-2" if name == "human4" else name


def recognise(layouts: Collection[tuple[str, str]]) -> Benchmark | None:
    """Tell from each sequence's name and layout which benchmark a folder holds, if any."""
    counts = {benchmark: sum(benchmark.fits(*each) for each in layouts) for benchmark in BENCHMARKS}
    likely = [benchmark for benchmark, count in counts.items() if count >= MOSTLY * len(layouts)]
    # The whole of OTB-2013 is also a part of OTB-100.
    whole = [each for each in likely if len(layouts) == counts[each] and counts[each] in each.sizes]
    return next(iter([each for each in whole if each.patterns != ".+"] or likely), None)
