"""The layout of one chart across the runs of a sweep: which parameters set color, line style and facet."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from stakescope.charts.overlay import (
    get_axis_scales,
    get_primary_series,
    is_same_curve,
    merge_axes,
    merge_series,
    rescale_series,
)
from stakescope.charts.specification import Chart, ReferenceLine, Series
from stakescope.config.grid import Run
from stakescope.config.value_types import PathType
from stakescope.model.estimators import CLAMPED, NAIVE
from stakescope.output.formatting import format_list
from stakescope.output.run_labels import RunLabels

MAX_LINE_STYLES = 4

_ESTIMATOR_PHRASES = {NAIVE.name: "naive guess", CLAMPED.name: "clamped guess"}

type ParameterValues = dict[str, Any]


@dataclass(frozen=True)
class Facet:
    """One subplot of a sweep's figure."""

    title: str
    chart: Chart
    """One run's whole chart or, if there are `curves`, the axes and the elements that the runs share."""
    runs: Sequence[Run]
    curves: Sequence[tuple[ParameterValues, Series]] = ()
    """Each overlaid curve, with its values of the color parameter and the line style parameter."""


@dataclass(frozen=True)
class FacetLayout:
    """The facets that show one chart for all runs of a sweep."""

    title: str
    note: str
    """States which series the curves are, and which varied parameters do not affect them."""
    facets: list[Facet]
    column_count: int
    """The preferred number of facets per row: the number of values of the last facet parameter."""
    color_parameter: str | None = None
    line_style_parameter: str | None = None


def build_facet_layout(charts: Mapping[Run, Chart], labels: RunLabels) -> FacetLayout:
    """Lay out `charts`, which holds the same chart for each run.

    Up to two varied parameters are overlaid within a facet, and the others select the facet. A parameter
    that does not affect the chart is omitted.
    """
    curves: dict[Run, Series] = {}
    for run, chart in charts.items():
        curve = get_primary_series(chart)
        if curve is None:
            return _build_whole_chart_layout(charts, labels)
        curves[run] = curve
    scales = {run: get_axis_scales(chart) for run, chart in charts.items()}

    def has_same_scales(first: Run, second: Run) -> bool:
        return scales[first] == scales[second]

    def has_same_curve(first: Run, second: Run) -> bool:
        if not has_same_scales(first, second):
            return False
        return is_same_curve(curves[first], rescale_series(curves[second], charts[second].x, charts[first].x))

    names = _find_distinguishing_parameters(charts, labels, has_same_curve)
    if not names:
        return _build_whole_chart_layout(charts, labels)

    # A parameter that changes the axes' scales cannot be overlaid.
    scale_names = []
    if len(set(scales.values())) > 1:
        scale_names = _find_distinguishing_parameters(charts, labels, has_same_scales)
    color_name, line_style_name = _select_overlay_parameters(
        [name for name in names if name not in scale_names],
        labels,
        has_dots=any(curve.style == "dots" for curve in curves.values()),
    )
    overlay_names = [name for name in (color_name, line_style_name) if name is not None]
    facet_names = [name for name in names if name not in overlay_names]

    facets = []
    for values, runs in _group_runs(charts, facet_names):
        compatible_charts = [chart for run, chart in charts.items() if has_same_scales(run, runs[0])]
        base_chart = _build_base_chart([charts[run] for run in runs], compatible_charts)
        facet_curves = []
        for curve_values, curve_runs in _group_runs(runs, overlay_names):
            rescaled_curves = [rescale_series(curves[run], charts[run].x, base_chart.x) for run in curve_runs]
            facet_curves.append((curve_values, merge_series(rescaled_curves)))
        facets.append(Facet(labels.format_values(values, ": "), base_chart, runs, facet_curves))

    title = _find_common_title(list(charts.values()))
    notes = _describe_drawn_series(title, charts.values(), curves.values())
    notes += _describe_ineffective_parameters(charts.values(), names, labels)
    return FacetLayout(
        title=title,
        note="; ".join(notes),
        facets=facets,
        column_count=_count_facet_columns(facet_names, labels),
        color_parameter=color_name,
        line_style_parameter=line_style_name,
    )


def _build_whole_chart_layout(charts: Mapping[Run, Chart], labels: RunLabels) -> FacetLayout:
    """Return one facet per distinct chart, for runs that have no primary series or all the same one."""

    def has_same_chart(first: Run, second: Run) -> bool:
        return _is_same_chart(charts[first], charts[second])

    names = _find_distinguishing_parameters(charts, labels, has_same_chart)
    facets = []
    for values, runs in _group_runs(charts, names):
        reference_lines = _find_common_reference_lines([charts[run] for run in runs])
        chart = replace(charts[runs[0]], reference_lines=reference_lines)
        facets.append(Facet(labels.format_values(values, ": "), chart, runs))
    return FacetLayout(
        title=_find_common_title(list(charts.values())),
        note="; ".join(_describe_ineffective_parameters(charts.values(), names, labels)),
        facets=facets,
        column_count=_count_facet_columns(names, labels),
    )


def _group_runs(runs: Iterable[Run], names: Sequence[str]) -> list[tuple[ParameterValues, list[Run]]]:
    """Group `runs` by their values of the parameters `names`, in order of first occurrence."""
    groups: dict[tuple[Any, ...], list[Run]] = {}
    for run in runs:
        key = tuple(run.varied_values[name] for name in names)
        groups.setdefault(key, []).append(run)
    return [(dict(zip(names, key, strict=True)), group) for key, group in groups.items()]


def _find_distinguishing_parameters(
    runs: Collection[Run], labels: RunLabels, is_equivalent: Callable[[Run, Run], bool]
) -> list[str]:
    """Return the varied parameters that are needed to separate runs that are not equivalent.

    Starting from the last, a parameter is removed if runs that agree on all remaining ones are equivalent.
    """
    names = list(labels.titles)
    for name in reversed(labels.titles):
        all_values = labels.value_labels[name].keys()
        if {run.varied_values[name] for run in runs} != all_values:
            continue  # The chart exists for only some values of this parameter.
        other_names = [other_name for other_name in names if other_name != name]
        groups = [group for _, group in _group_runs(runs, other_names)]
        if len(all_values) > 1 and all(len(group) == 1 for group in groups):
            continue  # The parameter never varies on its own, so its effect is unknown.
        if all(is_equivalent(group[0], run) for group in groups for run in group[1:]):
            names = other_names
    return names


def _select_overlay_parameters(
    names: Sequence[str], labels: RunLabels, has_dots: bool
) -> tuple[str | None, str | None]:
    """Return the parameter for color and the parameter for line style. Either may be None.

    Parameters that select a population are chosen last, since those read better as separate facets.
    """

    def is_population_parameter(name: str) -> bool:
        value_type = labels.grid.varied_parameters[name].value_type
        return isinstance(value_type, PathType) or name == "distribution"

    def has_enough_line_styles(name: str) -> bool:
        return len(labels.value_labels[name]) <= MAX_LINE_STYLES

    candidates = sorted(names, key=is_population_parameter)
    if not candidates:
        return None, None
    if has_dots or len(candidates) == 1:  # Dots have no line style.
        return candidates[0], None
    first, second = candidates[:2]
    if has_enough_line_styles(second):
        return first, second
    if has_enough_line_styles(first):
        return second, first
    return first, None


def _count_facet_columns(facet_names: Sequence[str], labels: RunLabels) -> int:
    if not facet_names:
        return 1
    return len(labels.value_labels[facet_names[-1]])


def _is_same_chart(first: Chart, second: Chart) -> bool:
    if (first.title, first.x, first.y, first.band) != (second.title, second.x, second.y, second.band):
        return False
    if len(first.series) != len(second.series):
        return False
    return all(
        np.array_equal(first_series.x, second_series.x, equal_nan=True)
        and np.array_equal(first_series.y, second_series.y, equal_nan=True)
        for first_series, second_series in zip(first.series, second.series, strict=True)
    )


def _find_common_reference_lines(charts: Sequence[Chart]) -> list[ReferenceLine]:
    return [
        line for line in charts[0].reference_lines if all(line in chart.reference_lines for chart in charts)
    ]


def _build_base_chart(facet_charts: Sequence[Chart], compatible_charts: Sequence[Chart]) -> Chart:
    """Return the chart behind a facet's curves.

    Its axes contain all `compatible_charts`, so that facets can be compared. It has the band, the reference
    lines and the faint background series that all `facet_charts` share.
    """
    x_axis = merge_axes([chart.x for chart in compatible_charts])
    y_axis = merge_axes([chart.y for chart in compatible_charts])
    reference_lines = _find_common_reference_lines(facet_charts)
    if any(chart.x.seconds_per_unit != x_axis.seconds_per_unit for chart in facet_charts):
        reference_lines = [line for line in reference_lines if line.axis == "y"]
    band = facet_charts[0].band
    if any(chart.band != band for chart in facet_charts):
        band = None
    series = _find_common_background_series(facet_charts)
    return Chart("", x_axis, y_axis, series=series, band=band, reference_lines=reference_lines)


def _find_common_background_series(charts: Sequence[Chart]) -> list[Series]:
    """Return the faint background series of all `charts`, provided that each chart has the same labels."""
    all_series = []
    distinct_labels = set()
    for chart in charts:
        background = [series for series in chart.series if series.is_background and series.color == "faint"]
        distinct_labels.add(tuple(series.label for series in background))
        all_series += background
    if len(distinct_labels) > 1:
        return []
    return all_series


def _find_common_title(charts: Sequence[Chart]) -> str:
    """Return the leading part that the titles of `charts` share, or else a title from the axis labels."""
    first = charts[0]
    has_one_scale = len({get_axis_scales(chart) for chart in charts}) == 1
    for prefix in (first.title, first.title.partition(" · ")[0], first.title.partition(":")[0]):
        if not all(chart.title.startswith(prefix) for chart in charts):
            continue
        if first.axes_label and has_one_scale:
            return f"{prefix}: {first.axes_label}"
        return prefix
    if has_one_scale:
        return f"{first.y.label}, by {first.x.label}".capitalize()
    return ""


def _describe_drawn_series(title: str, charts: Iterable[Chart], curves: Iterable[Series]) -> list[str]:
    """Return notes that name the series behind `curves`, unless `title` does, and any omitted dots."""
    notes = []
    drawn_labels = list(dict.fromkeys(curve.label for curve in curves if curve.label not in title.lower()))
    if set(drawn_labels) == _ESTIMATOR_PHRASES.keys():
        notes.append("clamped guess, or naive where no clamp applies")
    elif drawn_labels:
        notes.append(" or ".join(_ESTIMATOR_PHRASES.get(label, label) for label in drawn_labels))
    omitted_labels: list[str] = []
    for chart in charts:
        for series in chart.series:
            if series.style == "dots" and series.label not in drawn_labels + omitted_labels:
                omitted_labels.append(series.label)
    if omitted_labels:
        notes.append(f"not drawn: {', '.join(omitted_labels)}")
    return notes


def _describe_ineffective_parameters(
    charts: Iterable[Chart], distinguishing_names: Sequence[str], labels: RunLabels
) -> list[str]:
    """Return a note that names the varied parameters that do not change the curves, if there are any.

    A parameter whose values all occur as x values is the chart's x axis, so it is not named.
    """
    names = [
        name
        for name, value_labels in labels.value_labels.items()
        if name not in distinguishing_names and len(value_labels) > 1
    ]
    if not names:
        return []
    x_values = set()
    for chart in charts:
        for series in chart.series:
            if series.style == "line":
                x_values.update(series.x.tolist())
    titles = [labels.titles[name] for name in names if not x_values.issuperset(labels.value_labels[name])]
    if not titles:
        return []
    return [f"unchanged by {format_list(titles)}"]
