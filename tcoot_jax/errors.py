"""The one exception that the library raises for bad input."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any


class InputError(ValueError):
    """A file, box or option cannot be used. The message is one line that names the cause.

    Attributes:
        track: If a source failed part of the way through, the `Track` up to there.
        finished: From `track_many`, the tracks that were complete, by their place in the input.
    """

    track: Any = None
    finished: Mapping[int, Any] = MappingProxyType({})
