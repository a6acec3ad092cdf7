"""What a study states about its playback, so that its charts can be saved as an animation."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Animation:
    """How the charts of a report change as a playhead moves from 0 to 1."""

    chart_names: Sequence[str]
    """The charts that are animated unless others are requested."""
    format_position: Callable[[float], str]
    """Returns the time or the round at a playhead position."""
    redrawn_chart_names: Collection[str] = ()
    """The charts that are built for each position. Others are revealed along their x axis."""
    static_chart_names: Collection[str] = ()
    """The charts that the playhead does not affect."""
