"""The picture and the table of one experiment: two panels over the same horizontal axis."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib import rcParams
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter
from timing import print_row

Series = Mapping[str, Sequence[float]]

_GREY = "#5d6b7a"
rcParams.update(
    {
        "axes.prop_cycle": "cycler(color=['#14608f', '#c9603c', '#3f9b72'])",
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "grid.color": "#e2e7ec",
        "legend.frameon": False,
    }
)


class Chart:
    """Call `begin`, then `lines` or `bars` once for each panel, then `finish`."""

    def begin(self, title: str, label: str, positions: Sequence[float]) -> None:
        """Name the picture, and give the positions that were measured."""
        self._figure = Figure(figsize=(10, 4), layout="constrained")
        self._figure.suptitle(title)
        self._unused = list(self._figure.subplots(1, 2))
        self._label, self._positions = label, np.array(positions)
        self._columns = {label: positions}

    def lines(self, measured: str, series: Series, log: str = "") -> None:
        """Fill the next panel with a line for each series. `log` names the logarithmic axes."""
        self._next_panel(measured, series, log)
        for name, values in series.items():
            self._panel.plot(self._positions, values, "o-", markersize=4, label=name)
        if "y" not in log:
            self._panel.set_ylim(0, 1.15 * max(map(max, series.values())))
        if "x" not in log:
            self._panel.set_xlim(left=0)
        self._panel.xaxis.set_inverted(self._positions[0] > self._positions[-1])

    def bars(self, measured: str, series: Series, log: str = "") -> None:
        """Fill the next panel with a group of bars at each position."""
        self._next_panel(measured, series, log)
        width = 0.8 / len(series)
        for place, (name, values) in enumerate(series.items()):
            self._panel.bar(
                self._positions + (place + 0.5) * width - 0.4, values, width, label=name
            )
        self._panel.set_ylim(bottom=1 if log else 0)

    def mark(self, position: float, text: str) -> None:
        """Draw a labelled vertical line in the last panel."""
        self._panel.axvline(position, color=_GREY, linestyle=":", label=text)

    def guide(self, values: Sequence[float], text: str) -> None:
        """Draw a dashed line in the last panel, for something that was not measured."""
        self._panel.plot(self._positions, values, "--", color=_GREY, label=text)
        self._panel.set_ylim(top=max(self._panel.get_ylim()[1], 1.1 * max(values)))

    def finish(self, path: Path) -> None:
        """Print the table and write the picture."""
        print_row(*self._columns, header=True)
        for row in zip(*self._columns.values(), strict=True):
            print_row(*map(_spelled, row))
        for panel in self._figure.axes:
            if len(panel.get_legend_handles_labels()[0]) > 1:
                panel.legend()
        self._figure.savefig(path, dpi=100)

    def _next_panel(self, measured: str, series: Series, log: str) -> None:
        self._panel = panel = self._unused.pop(0)
        scales = {f"{axis}scale": "log" for axis in log}
        panel.set(xlabel=self._label, ylabel=measured, **scales)
        panel.set_xticks(self._positions, map(_spelled, self._positions))
        panel.set_xticks([], minor=True)
        panel.grid(axis="y")
        if "y" in log and max(map(max, series.values())) < 10_000:
            panel.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            panel.yaxis.set_major_formatter("{x:g}")
            panel.yaxis.set_minor_formatter(NullFormatter())
        for name, values in series.items():
            self._columns[f"{measured}: {name}" if len(series) > 1 else measured] = values


def _spelled(number: float) -> str:
    return f"{number:,.0f}" if number >= 10 else f"{number:.2g}"
