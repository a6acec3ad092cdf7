"""Messages that widgets, views and jobs post to the application."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from textual.message import Message

from stakescope.config.grid import ViewPosition
from stakescope.config.parameters import Scenario


@dataclass
class StatusMessage(Message):
    """Show `text` in the status line until the next key press."""

    text: str


@dataclass
class UpdateScenario(Message):
    """Update the scenario with the result of `get_values`.

    `get_values` receives the scenario that is current on delivery, so that no intervening edit is lost.
    """

    get_values: Callable[[Scenario], Scenario]
    status_text: str = ""
    pins: Sequence[Scenario] = ()
    """If not empty, these replace the current pins."""


@dataclass
class ShowView(Message):
    """Switch to the view `view_name`, and show `position` once it has a result."""

    view_name: str
    position: ViewPosition | None = None


class StatusChanged(Message):
    """A job's state or a view's layout changed, so the tab bar, status line and footer need an update."""
