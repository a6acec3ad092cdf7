"""Colors by role. Series use the Okabe-Ito hues, which are distinguishable with color blindness."""

from dataclasses import dataclass

from stakescope.numerics.adversaries import ADVERSARY_NAMES

_NODE_ROLE_PREFIX = "node"
_NODE_COLOR_COUNT = 7
# The roles that take one of `Palette.series_colors`, each with its index.
_SERIES_COLOR_INDICES = {name: index for index, name in enumerate(ADVERSARY_NAMES)}
_SERIES_COLOR_INDICES |= {"accent": 0, "warn": 1, "good": 2}


@dataclass(frozen=True, eq=False)
class Palette:
    """The colors of one theme, as hexadecimal RGB values or as names of terminal colors."""

    name: str
    background: str
    text: str
    muted: str
    faint: str
    band: str | None
    """The background of a "tinted" band. None if the terminal has no color that is faint enough."""
    shade: str | None
    """The background of a "shaded" band and of a range area. None in the same case."""
    bad: str
    series_colors: tuple[str, ...]

    def get_color(self, role: str) -> str:
        """Return the color for `role`.

        A role is an adversary's name, a value of `get_node_color`, "accent", "warn", "good", "bad", "text",
        "muted", "faint" or "background".
        """
        if role.startswith(_NODE_ROLE_PREFIX):
            return self._get_series_color(int(role.removeprefix(_NODE_ROLE_PREFIX)))
        if role in _SERIES_COLOR_INDICES:
            return self._get_series_color(_SERIES_COLOR_INDICES[role])
        colors_by_role = {
            "background": self.background,
            "text": self.text,
            "muted": self.muted,
            "faint": self.faint,
            "bad": self.bad,
        }
        return colors_by_role[role]

    def _get_series_color(self, index: int) -> str:
        return self.series_colors[index % len(self.series_colors)]


_DARK_PALETTE = Palette(
    name="dark",
    background="#12151c",
    text="#dde1e8",
    muted="#939bab",
    faint="#4b5364",
    band="#1d4436",
    shade="#222836",
    bad="#ff7a6b",
    series_colors=("#56b4e9", "#f0a91c", "#35d0a0", "#e68fc1", "#f0e442", "#f07a45", "#b9a8ff"),
)
_LIGHT_PALETTE = Palette(
    name="light",
    background="#ffffff",
    text="#1d232e",
    muted="#5a6373",
    faint="#aab1bd",
    band="#cdeedd",
    shade="#eceef3",
    bad="#c22f1e",
    series_colors=("#0072b2", "#d55e00", "#00835f", "#b04a8a", "#8f7a00", "#30343b", "#6a51c9"),
)
_TERMINAL_PALETTE = Palette(
    name="terminal",
    background="default",
    text="default",
    muted="default",
    faint="default",
    band=None,
    shade=None,
    bad="red",
    series_colors=("cyan", "red", "green", "magenta", "blue", "yellow", "default"),
)
PALETTES = {palette.name: palette for palette in (_DARK_PALETTE, _LIGHT_PALETTE, _TERMINAL_PALETTE)}


def get_node_color(node: int) -> str:
    """Return the color role of the node with rank index `node`, independent of which nodes are watched."""
    return f"{_NODE_ROLE_PREFIX}{node % _NODE_COLOR_COUNT}"


def is_node_color(role: str) -> bool:
    """Return whether `role` is a value of `get_node_color`, with or without a modifier."""
    return role.startswith(_NODE_ROLE_PREFIX)
