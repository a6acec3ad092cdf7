"""The terminal baseline: four live charts, redrawn 15 times a second as textual-plotext recommends.

It needs plotext 5, so `make bench` runs it in a separate environment. It does not import Numba.
"""

import time

import numpy as np
from textual.app import App
from textual.screen import ModalScreen
from textual.widgets import Footer, Label
from textual_plotext import PlotextPlot

SLOTS = 432_000
THRESHOLD = 1e-4
WIN_RATE = -np.log(0.95)
CHECKPOINT_COUNT = 120
CHECKPOINT_SLOTS = np.linspace(SLOTS / CHECKPOINT_COUNT, SLOTS, CHECKPOINT_COUNT)
PLAYBACK_SECONDS = 20
FRAMES_PER_SECOND = 15


class EstimatePlot(PlotextPlot):
    """The true stakes of a group of nodes, and their estimates at each checkpoint."""

    def __init__(self, stakes, estimates):
        super().__init__()
        self.stakes = stakes.tolist()
        self.y_limit = 3 * stakes.max()
        self.estimates = np.minimum(estimates, self.y_limit)

    def draw_checkpoints(self, count):
        self.plt.clear_data()
        self.plt.xlim(0, SLOTS)
        self.plt.ylim(0, self.y_limit)
        for stake, estimates in zip(self.stakes, self.estimates, strict=True):
            self.plt.hline(stake)
            self.plt.plot(CHECKPOINT_SLOTS[:count].tolist(), estimates[:count].tolist(), marker="braille")
        self.refresh()


class HelpScreen(ModalScreen):
    """A minimal dialog, for measuring the latency of a key."""

    BINDINGS = [("question_mark", "dismiss")]

    def compose(self):
        yield Label("Help")


class RedrawingApp(App):
    """Plays an epoch for the five largest and the five smallest declared nodes."""

    CSS = "Screen { layout: grid; grid-size: 2; } Label { dock: top; }"
    BINDINGS = [("question_mark", "help", "keys")]

    def action_help(self):
        self.push_screen(HelpScreen())

    def compose(self):
        rng = np.random.default_rng(37)
        amounts = np.sort(rng.pareto(2.5, 2000))
        all_stakes = amounts / amounts.sum()
        declared_stakes = all_stakes[all_stakes >= THRESHOLD]
        for stakes in (declared_stakes[-5:], declared_stakes[:5]):
            probabilities = -np.expm1(-WIN_RATE * stakes)[:, None]
            wins = rng.binomial(SLOTS // CHECKPOINT_COUNT, probabilities, (len(stakes), CHECKPOINT_COUNT))
            naive = -np.log1p(-wins.cumsum(axis=1) / CHECKPOINT_SLOTS) / WIN_RATE
            yield EstimatePlot(stakes, naive)
            yield EstimatePlot(stakes, np.maximum(naive, THRESHOLD))
        yield Label()
        yield Footer()

    def on_mount(self):
        self.playback_start_time = time.monotonic()
        self.set_interval(1 / FRAMES_PER_SECOND, self.draw_frame)

    def draw_frame(self):
        progress = min(1.0, (time.monotonic() - self.playback_start_time) / PLAYBACK_SECONDS)
        self.query_one(Label).update(f"slot {progress * SLOTS:,.0f}")
        for plot in self.query(EstimatePlot):
            plot.draw_checkpoints(max(2, round(progress * CHECKPOINT_COUNT)))


if __name__ == "__main__":
    RedrawingApp().run()
