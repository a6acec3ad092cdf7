"""Placing the names of points and of vertical lines, once their axes have their final size in points."""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from stakescope.charts.figure_style import LITERAL_TEXT, select_palette
from stakescope.charts.figure_text import (
    contains_box,
    get_legend_font,
    get_points_per_pixel,
    measure_text_width,
)
from stakescope.charts.specification import Chart

_POINT_LABEL_DISTANCE = 0.7  # in font sizes
_POINT_LABEL_DIRECTIONS = ((0, 1), (1, 0), (-1, 0), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))
_OUTSIDE_LABEL_COST = 1000
_LINE_LABEL_GAP = 2


def draw_annotations(axes: Axes, chart: Chart) -> None:
    """Draw the point labels of `chart`, and the annotations of its reference lines."""
    _draw_point_labels(axes, chart)
    _draw_line_annotations(axes, chart)


def _draw_line_annotations(axes: Axes, chart: Chart) -> None:
    """Draw each annotation above its line or, if two would overlap there, along it inside `axes`."""
    lines = [
        line
        for line in chart.reference_lines
        if line.annotation and 0 <= chart.x.normalize_values(line.value) <= 1
    ]
    lines.sort(key=lambda line: line.value)
    font = get_legend_font()
    scale = get_points_per_pixel(axes)
    axes_width = axes.bbox.width * scale
    positions = []
    spans = []
    for line in lines:
        position = (axes.transData.transform((line.value, chart.y.high))[0] - axes.bbox.x0) * scale
        width = measure_text_width(line.annotation, font)
        left = max(0.0, min(position - width / 2, axes_width - width))
        positions.append(position)
        spans.append((left, left + width + _LINE_LABEL_GAP))
    is_crowded = any(right > next_left for (_, right), (next_left, _) in pairwise(spans))
    for line, position, (left, _) in zip(lines, positions, spans, strict=True):
        placement: dict[str, Any] = {"xytext": (left - position, _LINE_LABEL_GAP), "va": "bottom"}
        if is_crowded:
            offset = min(1.0, axes_width - position - font.get_size_in_points())
            placement = {"xytext": (offset, -_LINE_LABEL_GAP), "va": "top", "rotation": 90}
        axes.annotate(
            line.annotation,
            (line.value, 1),
            xycoords=("data", "axes fraction"),
            textcoords="offset points",
            annotation_clip=False,
            color=select_palette(axes).muted,
            fontproperties=font,
            **placement,
            **LITERAL_TEXT,
        )


def _draw_point_labels(axes: Axes, chart: Chart) -> None:
    """Draw each point label on the side of its point where it is within `axes` and covers the least."""
    if not chart.point_labels:
        return
    font = get_legend_font()
    font_size = font.get_size_in_points()
    distance = _POINT_LABEL_DISTANCE * font_size
    scale = get_points_per_pixel(axes)
    axes_box = Bbox(axes.bbox.get_points() * scale)
    points = axes.transData.transform([(label.x, label.y) for label in chart.point_labels]) * scale
    occupied_boxes = [Bbox([point, point]).padded(distance / 2) for point in points]
    for label, point in zip(chart.point_labels, points, strict=True):
        half_size = np.array([measure_text_width(label.text, font), font_size]) / 2
        outward = point - axes_box.get_points().mean(axis=0)
        candidates = []
        for direction in _POINT_LABEL_DIRECTIONS:
            offset = np.array(direction) * (half_size + distance)
            box = Bbox([point + offset - half_size, point + offset + half_size])
            cost = box.count_overlaps(occupied_boxes)
            if not contains_box(axes_box, box):
                cost += _OUTSIDE_LABEL_COST
            alignment = float(np.dot(direction, outward) / np.hypot(*direction))
            candidates.append(((cost, -alignment), offset, box))
        _, offset, box = min(candidates, key=lambda candidate: candidate[0])
        occupied_boxes.append(box)
        annotation = axes.annotate(
            label.text,
            (label.x, label.y),
            xytext=(offset[0], offset[1]),
            textcoords="offset points",
            ha="center",
            va="center",
            fontproperties=font,
            **LITERAL_TEXT,
        )
        annotation.set_in_layout(False)
