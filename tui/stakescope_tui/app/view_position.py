"""Reads and restores a view's page and selection, which a saved scenario records."""

from typing import Any

from stakescope.config.grid import ViewPosition
from stakescope.errors import InputError, quote_value
from stakescope_tui.views.base import View
from stakescope_tui.views.playback import PlaybackView
from stakescope_tui.widgets.messages import StatusMessage


def get_view_position(view: View[Any]) -> ViewPosition:
    """Return the current page of `view` and, if it shows a complete result, its selection."""
    sections = view.get_available_sections()
    page_number = view.sections.index(sections[view.page_index % len(sections)]) + 1
    if view.result is None or view.error or view.current_request is None:
        return ViewPosition(page_number)
    selector = view.presentation.selector
    selection = view.get_current_selection(view.result)
    node_ids = tuple(selector.get_selected_ids(view.result, selection))
    return ViewPosition(page_number, node_ids, selector.get_cursor_value(view.result, selection))


def _zoom_to_chart(view: View[Any], chart_name: str) -> int | None:
    """Zoom to the chart `chart_name` and return its page's number, or report that the result lacks it."""
    has_chart = view.view_state is not None and chart_name in view.view_state.report.chart_builders
    for page_index, page in enumerate(view.presentation.pages):
        if has_chart and chart_name in page.chart_names:
            view.show_pages(view.result, [page_index], chart_name)
            view.max_pages = None  # Unlike a lesson, this does not limit the pages after the zoom ends.
            return page_index + 1
    view.post_message(StatusMessage(f"This result has no chart {quote_value(chart_name)}."))
    return None


def restore_view_position(view: View[Any], position: ViewPosition) -> None:
    """Show `position` in `view`, which has a result. Report a page or a selection that the result lacks."""
    view.reset_layout()
    try:
        selection = view.presentation.selector.resolve_selection(
            view.result, position.node_ids, position.cursor
        )
    except InputError as error:
        view.post_message(StatusMessage(f"The saved selection was not restored: {error.message}."))
    else:
        view.apply_selection(view.result, selection)

    if isinstance(view, PlaybackView) and position.playhead is not None:
        view.play_range(position.playhead, position.playhead, view.playback.speed)
    page_number = position.page_number or 1
    if position.chart_name:
        page_number = _zoom_to_chart(view, position.chart_name) or page_number
    for section in view.get_available_sections():
        if view.sections.index(section) + 1 == page_number:
            view.go_to_page(section.page)
            return
    view.post_message(
        StatusMessage(f"The saved page was not restored: this result has no page {page_number}.")
    )
    view.redraw()
