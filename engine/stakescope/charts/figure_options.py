"""The options of a figure. This module does not import matplotlib."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class FigureOptions:
    """Which charts a figure has, its size, and whether it has text around them."""

    panel: int | None = None
    """The 1-based index of the only chart to draw, or None for all charts."""
    size_inches: tuple[float, float] | None = None
    """The width and the height, or None for a size that suits the charts."""
    is_bare: bool = False
    """Whether the headline and the caption are omitted."""


DEFAULT_FIGURE_OPTIONS = FigureOptions()
