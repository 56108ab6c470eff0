"""The small print in which the benchmarks' toolkits differ."""

import dataclasses

from tcoot_jax.errors import InputError


@dataclasses.dataclass(frozen=True)
class Rules:
    """How boxes become scores.

    Attributes:
        carry_forward: A frame without a result takes the box before it. Otherwise it is a miss.
        count_absent: Frames without the target stay in the denominator, as misses.
        matlab_quirks: A label with any value of 0 or less is a miss for success and a hit for
            precision, and a sequence whose curve is all zero is left out of the mean.
        late_starts: OTB's Tiger1 starts at its sixth frame.
        pooled: Curves pool all frames but each run's first, where others average the sequences.
        cut_to_image: Boxes are bounded by the image before their overlap is taken.
        ranked_by: The measure that orders a one-pass table.
    """

    name: str
    description: str
    carry_forward: bool = True
    count_absent: bool = False
    matlab_quirks: bool = False
    late_starts: bool = True
    pooled: bool = False
    cut_to_image: bool = False
    ranked_by: str = "success"


RULES = {
    rules.name: rules
    for rules in (
        Rules("plain", "frames without the target are left out, and sequences count equally"),
        Rules("otb", "OTB's MATLAB toolkit", count_absent=True, matlab_quirks=True),
        Rules(
            "otb-got10k",
            "OTB as the got10k package scores it",
            carry_forward=False,
            count_absent=True,
            late_starts=False,
        ),
        Rules(
            "lasot",
            "LaSOT's MATLAB toolkit: as OTB's, and frames flagged as absent are misses",
            count_absent=True,
            matlab_quirks=True,
        ),
        Rules(
            "got10k",
            "GOT-10k: frames are pooled, without the first and those where the target is hidden",
            carry_forward=False,
            pooled=True,
            cut_to_image=True,
            ranked_by="ao",
        ),
    )
}


def rules_named(name: str) -> Rules:
    if name not in RULES:
        raise InputError(f"unknown rules {name!r}; use {', '.join(RULES)}")
    return RULES[name]
