"""Writing a report's playback as an animated GIF.

The figure is laid out once, and rasterized once with and once without its data. A frame of a revealed chart
takes the pixels left of the playhead from the first raster, and the rest from the second. Only a redrawn
chart's series are drawn for each frame. All frames share one palette.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import IO, Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image

from stakescope.charts.axes_drawing import draw_chart_data
from stakescope.charts.figure import draw_charts, get_default_size, get_figure_headline
from stakescope.charts.figure_options import DEFAULT_FIGURE_OPTIONS, FigureOptions
from stakescope.charts.figure_style import select_palette, use_figure_style
from stakescope.charts.figure_text import POINTS_PER_INCH, describe_missing_glyphs
from stakescope.charts.specification import Chart
from stakescope.errors import InputError
from stakescope.output.animation import Animation
from stakescope.output.report import Report, Selection, select_figure_charts
from stakescope.runtime.progress import report_progress

type Pixels = np.ndarray
"""A uint32 array of shape (height, width), in which each element holds the bytes R, G, B and A."""
type Region = tuple[slice, slice]

FRAME_COUNT = 80
LONG_SIDE_PIXELS = 1200

_FRAME_MILLISECONDS = 80
_LAST_FRAME_MILLISECONDS = 2500
_PROGRESS_TASK = "drawing frames"
_TIMELINE_HEIGHT_SHARE = 0.028  # of the figure's longer side
_TIMELINE_FONT_SHARE = 0.5  # of the timeline's height
_MARKER_OVERHANG_POINTS = 4  # markers on the x axis extend beyond the axes
_PALETTE_SIZE = 256
_EXACT_COLOR_COUNT = 96
_RGB_MASK = 0xFFFFFF


def write_animation(
    report: Report,
    file: IO[bytes],
    options: FigureOptions = DEFAULT_FIGURE_OPTIONS,
    requests: Sequence[tuple[str, Selection]] = (),
) -> str | None:
    """Write the playback of `report` to `file` as a GIF that loops, and report progress for each frame.

    Args:
        report: A report that has an animation.
        file: The destination.
        options: The panel, the size and whether to omit the headline and the caption.
        requests: The name and the selection of each chart to show. By default, `options.panel` selects them.

    Returns:
        The result of `describe_missing_glyphs` for the frames.

    Raises:
        InputError: None of the charts changes during playback, or they do not fit `options.size_inches`.
    """
    report_progress(_PROGRESS_TASK, 0.0)
    renderer = _FrameRenderer(report, options, requests or _select_charts(report, options.panel))
    positions = np.linspace(0, 1, FRAME_COUNT).tolist()
    font_size = renderer.figure.axes[0].xaxis.label.get_fontproperties().get_size_in_points()
    with use_figure_style(font_size):  # line widths and marker sizes follow the font size
        quantizer = _Quantizer([renderer.render_frame(position) for position in (0.0, 0.5, 1.0)])

        def iter_images() -> Iterator[Image.Image]:
            for index, position in enumerate(positions):
                report_progress(_PROGRESS_TASK, index / FRAME_COUNT)
                yield quantizer.convert_frame(renderer.render_frame(position))

        images = iter_images()
        next(images).save(
            file,
            format="GIF",
            save_all=True,
            append_images=images,
            duration=[_FRAME_MILLISECONDS] * (FRAME_COUNT - 1) + [_LAST_FRAME_MILLISECONDS],
            loop=0,
            optimize=False,
        )
    return describe_missing_glyphs(renderer.figure)


def _get_animation(report: Report) -> Animation:
    if report.animation is None:
        raise InputError("only epoch and observers have an animation; choose .png, .svg or .pdf")
    return report.animation


def _select_charts(report: Report, panel: int | None) -> list[tuple[str, Selection]]:
    chart_names = select_figure_charts(report.figure_chart_names, panel)
    if panel is None:
        chart_names = _get_animation(report).chart_names
    return [(name, Selection()) for name in chart_names]


class _FrameRenderer:
    """Renders the frame at any playhead position: the charts, above a timeline."""

    def __init__(
        self, report: Report, options: FigureOptions, requests: Sequence[tuple[str, Selection]]
    ) -> None:
        self._report = report
        self._animation = _get_animation(report)
        chart_names = [name for name, _ in requests]
        if all(name in self._animation.static_chart_names for name in chart_names):
            raise InputError("that chart does not change during playback; choose another, or a still figure")
        charts = [self._build_chart(name, selection, 0.0) for name, selection in requests]
        long_side = max(options.size_inches or get_default_size(charts))
        timeline_height = _TIMELINE_HEIGHT_SHARE * long_side
        if options.size_inches:
            width, height = options.size_inches
            options = replace(options, size_inches=(width, height - min(timeline_height, height / 2)))
        self.figure = draw_charts(charts, get_figure_headline(report, chart_names), report.caption, options)
        self.figure.set_dpi(LONG_SIDE_PIXELS / long_side)
        self._canvas = _attach_canvas(self.figure)
        self._revealed_charts: list[tuple[Axes, Chart]] = []
        self._redrawn_charts: list[tuple[Axes, str, Selection]] = []

        with use_figure_style():
            self._timeline = _Timeline(self.figure, timeline_height)
            self._canvas.draw()
            self.figure.set_layout_engine("none")
            self._complete_pixels = _get_pixels(self._canvas).copy()
            for axes, chart, (name, selection) in zip(self.figure.axes, charts, requests, strict=True):
                if name in self._animation.redrawn_chart_names:
                    self._redrawn_charts.append((axes, name, selection))
                    _remove_data(axes, chart)
                elif name not in self._animation.static_chart_names:
                    self._revealed_charts.append((axes, chart))
                    _remove_data(axes, chart)
            self._canvas.draw()
            self._background = self._canvas.copy_from_bbox(self.figure.bbox)

    def render_frame(self, position: float) -> Pixels:
        """Return the frame for a playhead at `position`, from 0 to 1."""
        self._canvas.restore_region(self._background)
        for axes, name, selection in self._redrawn_charts:
            chart = self._build_chart(name, selection, position)
            series = [series for series in chart.series if not series.is_background]
            for artist in draw_chart_data(axes, replace(chart, series=series)):
                axes.draw_artist(artist)
                artist.remove()
        pixels = _get_pixels(self._canvas)
        for axes, chart in self._revealed_charts:
            region = _get_revealed_region(axes, chart, position, len(pixels))
            pixels[region] = self._complete_pixels[region]
        timeline_pixels = self._timeline.render_timeline(position, self._animation.format_position(position))
        return np.vstack([pixels, timeline_pixels])

    def _build_chart(self, name: str, selection: Selection, position: float) -> Chart:
        if name in self._animation.redrawn_chart_names:
            selection = replace(selection, position=position)
        return self._report.chart_builders[name](selection)


class _Timeline:
    """A strip under `figure`, with a progress bar and the time at the playhead."""

    def __init__(self, figure: Figure, height_inches: float) -> None:
        strip = Figure(figsize=(figure.get_figwidth(), height_inches), dpi=figure.dpi)
        palette = select_palette(figure.axes[0])
        self._canvas = _attach_canvas(strip)
        self._bar = Rectangle((0, 0), 0, 0.15, color=palette.get_color("accent"), linewidth=0)
        strip.add_artist(self._bar)
        font_size = _TIMELINE_FONT_SHARE * height_inches * POINTS_PER_INCH
        self._text = strip.text(0.01, 0.55, "", va="center", fontsize=font_size, fontweight="bold")

    def render_timeline(self, position: float, text: str) -> Pixels:
        self._bar.set_width(position)
        self._text.set_text(text)
        self._canvas.draw()
        return _get_pixels(self._canvas)


class _Quantizer:
    """Converts consecutive frames to one palette, which is chosen from `sample_frames`."""

    def __init__(self, sample_frames: Sequence[Pixels]) -> None:
        colors, counts = np.unique(np.stack(sample_frames) & _RGB_MASK, return_counts=True)
        channels = _split_channels(colors[np.argsort(-counts)])
        # The most frequent colors are flat areas, in which an approximation would show.
        self._palette = channels[:_EXACT_COLOR_COUNT]
        if len(channels) > _EXACT_COLOR_COUNT:
            other_colors = Image.fromarray(channels[None, _EXACT_COLOR_COUNT:])
            approximations = other_colors.quantize(_PALETTE_SIZE - _EXACT_COLOR_COUNT).getpalette()
            self._palette = np.vstack([self._palette, np.array(approximations, np.uint8).reshape(-1, 3)])
        self._is_mapped = np.zeros(_RGB_MASK + 1, bool)
        self._index_by_color = np.zeros(_RGB_MASK + 1, np.uint8)
        self._previous_pixels = ~sample_frames[0]
        self._indices = np.zeros(sample_frames[0].shape, np.uint8)

    def convert_frame(self, pixels: Pixels) -> Image.Image:
        """Return `pixels` as a palette image. Only pixels that changed since the last frame are looked up."""
        is_changed = pixels != self._previous_pixels
        self._previous_pixels = pixels
        colors = pixels[is_changed] & _RGB_MASK
        new_colors = np.unique(colors[~self._is_mapped[colors]])
        differences = _split_channels(new_colors)[:, None].astype(np.int32) - self._palette
        self._index_by_color[new_colors] = (differences**2).sum(axis=2).argmin(axis=1)
        self._is_mapped[new_colors] = True
        self._indices[is_changed] = self._index_by_color[colors]
        image = Image.fromarray(self._indices.copy())
        image.putpalette(self._palette.tobytes())
        return image


def _split_channels(colors: np.ndarray) -> np.ndarray:
    """Return the red, green and blue bytes of each of `colors`, in an array of shape (count, 3)."""
    return np.ascontiguousarray(colors.astype("<u4").view(np.uint8).reshape(-1, 4)[:, :3])


def _attach_canvas(figure: Figure) -> Any:
    """Return a new raster canvas for `figure`. Matplotlib does not annotate its methods."""
    return FigureCanvasAgg(figure)


def _get_pixels(canvas: Any) -> Pixels:
    """Return a writable view of the raster of `canvas`."""
    return np.asarray(canvas.buffer_rgba()).view("<u4")[..., 0]


def _remove_data(axes: Axes, chart: Chart) -> None:
    """Remove the artists of the events and of the series of `chart`, except those of background series."""
    # `draw_chart` adds these artists last, in the order of the series.
    lines_and_patches: set[Artist] = {*axes.lines, *axes.patches}
    data_artists = [artist for artist in axes.get_children() if artist in lines_and_patches]
    is_background = [series.is_background for series in chart.series]
    if chart.events:
        is_background.insert(0, False)
    for artist, is_kept in zip(reversed(data_artists), reversed(is_background), strict=False):
        if not is_kept:
            artist.remove()


def _get_revealed_region(axes: Axes, chart: Chart, position: float, canvas_height: int) -> Region:
    """Return the rows and the columns of the pixels of `axes` that are left of the playhead."""
    overhang = _MARKER_OVERHANG_POINTS * axes.figure.dpi / POINTS_PER_INCH
    box = axes.bbox.padded(overhang)
    start, _ = axes.transData.transform((chart.x.low, chart.y.high))
    end, _ = axes.transData.transform((chart.x.high, chart.y.high))
    right = start + position * (end - start)
    if position == 1:
        right = box.x1
    rows = slice(max(0, round(canvas_height - box.y1)), round(canvas_height - box.y0))
    return rows, slice(max(0, round(box.x0)), round(right))
