"""Text and plotted values of the API's figures, compared with tests/golden/figures/.

The app draws the same charts, and its golden files omit the curves.
"""

import numpy as np
import pytest
from matplotlib.colors import to_hex

import stakescope

# Keywords and panel number. The observers' network and error panels depend on rounding, and are left out.
CALLS = {
    "epoch": [
        ({"observed": 0.5, "top": 2, "near": 2}, None),
        ({"axis": "absolute", "top": 2, "near": 0}, None),
    ],
    "accuracy": [({"trials": 50}, None), ({"trials": 0, "measure": "ratio"}, 1), ({"measure": "floor"}, 2)],
    "nodes": [({"nodes": 200, "threshold": 0.001}, None)],
    "exposure": [
        ({"nodes": 200, "stake": 1.05e-4, "threshold": 1e-4}, None),
        ({"nodes": 200, "sweep": "threshold"}, None),
        ({"nodes": 50, "observed": [1, 0.1], "tolerance": [0.1, 0.2], "epochs": [1, 10]}, 1),
    ],
    "mitigate": [({"nodes": 200, "stake": 0.002, "hostile_stake": 0.1, "duration": "1y"}, None)],
    "observers": [({"observers": 4, "rule": "average", "rounds": 8}, 2)],
    "threshold": [({"nodes": 200}, None)],
    "infer": [
        ({"wins": [7, 11, 8, 6, 9, 5, 4, 4, 3, 2], "expected": 9}, None),
        ({"wins": 3, "expected": 9}, None),
        ({"file": "pools.csv", "total_wins": "sum"}, None),
        ({"wins": 21, "observed_slots": 432_000}, None),
    ],
}


def format_mean(values):
    values = np.ma.masked_invalid(np.asarray(values, float))
    if not values.count():
        return "none"
    return f"{values.mean():.4g}"


def describe_points(artist, points):
    label = artist.get_label()
    if not label or label.startswith("_"):  # matplotlib's name for an artist without a label
        label = "unlabelled"
    return f"{label}, mean x {format_mean(points[:, 0])}, mean y {format_mean(points[:, 1])}"


def describe_axes(axes):
    yield f"title: {' '.join(axes.get_title(location) for location in ('left', 'center', 'right')).strip()}"
    yield f"  x: {axes.get_xlabel()} ({axes.get_xscale()}); y: {axes.get_ylabel()} ({axes.get_yscale()})"
    if legend := axes.get_legend():
        yield f"  legend: {'; '.join(text.get_text() for text in legend.get_texts())}"
    for text in axes.texts:
        yield f"  text: {text.get_text()}"
    for line in axes.get_lines():
        style = f"{to_hex(line.get_color())} {line.get_linestyle()}"
        yield f"  line: {describe_points(line, line.get_xydata())}, {style}"
    for patch in axes.patches:
        vertices = patch.get_patch_transform().transform(patch.get_path().vertices)
        yield f"  area: {describe_points(patch, vertices)}"
    for collection in axes.collections:
        for path in collection.get_paths():
            yield f"  area: {describe_points(collection, path.vertices)}"


@pytest.mark.parametrize("command", CALLS)
def test_figure_matches_golden_file(command, assert_matches_golden):
    sections = []
    for keywords, panel in CALLS[command]:
        figure = getattr(stakescope, command)(**keywords).figure(panel)
        lines = [f"=== keywords {keywords}, panel {panel}"]
        lines += [f"text: {' '.join(text.get_text().split())}" for text in figure.texts]
        for legend in figure.legends:
            lines.append(f"legend: {'; '.join(text.get_text() for text in legend.get_texts())}")
        for axes in figure.axes:
            lines += describe_axes(axes)
        sections.append("\n".join(lines))
    assert_matches_golden(f"figures/{command}.txt", "\n\n".join(sections))
