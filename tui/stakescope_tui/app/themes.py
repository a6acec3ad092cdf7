"""Textual themes built from the chart palettes, and the choice of a default theme."""

import os
from dataclasses import replace

from textual.theme import BUILTIN_THEMES, Theme

from stakescope.charts.palette import PALETTES, Palette

_LIGHT_BACKGROUND_CODES = ("7", "15")
"""The ANSI colour numbers of white, which the last field of COLORFGBG gives for a light background."""


def build_theme(palette: Palette) -> Theme:
    """Return the theme for `palette`. A palette without a band colour uses the terminal's ANSI colours."""
    if palette.band is None:
        ansi_theme = BUILTIN_THEMES["ansi-dark"]
        variables = ansi_theme.variables | {
            "frame": "ansi_default",
            "muted": "ansi_default",
            "warn": f"ansi_{palette.get_color('warn')}",
            "input-selection-background": "ansi_cyan",
            "input-selection-foreground": "ansi_black",
            "input-cursor-text-style": "reverse",
            "input-cursor-background": "ansi_default",
            "input-cursor-foreground": "ansi_default",
        }
        return replace(ansi_theme, name=palette.name, primary="ansi_cyan", variables=variables)
    return Theme(
        name=palette.name,
        primary=palette.get_color("accent"),
        accent=palette.get_color("accent"),
        error=palette.bad,
        foreground=palette.text,
        background=palette.background,
        surface=palette.background,
        dark=palette is PALETTES["dark"],
        variables={
            "frame": palette.faint,
            "muted": palette.muted,
            "warn": palette.get_color("warn"),
        },
    )


def select_default_theme(color_system: str | None) -> str:
    """Return a theme name. Under 256 colours, only the terminal's own are certain to be legible."""
    if color_system not in ("truecolor", "256"):
        return "terminal"
    background_code = os.environ.get("COLORFGBG", "").rpartition(";")[2]
    if background_code in _LIGHT_BACKGROUND_CODES:
        return "light"
    return "dark"
