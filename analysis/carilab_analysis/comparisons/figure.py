"""For each measure, the conditions' means beside their differences."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, MaxNLocator

from carilab_analysis.comparisons.contrasts import Compared
from carilab_analysis.comparisons.layout import Kind
from carilab_analysis.comparisons.measures import Measure
from carilab_analysis.display import apa
from carilab_analysis.display.figures import (
    ACCENT,
    INK,
    MAX_POINTS,
    label_rows,
    line_style,
    panels,
    reference_line,
    row_inches,
    short,
    single_points,
    single_style,
)
from carilab_protocols.record import Source
from carilab_protocols.tasks.condition_names import called

Panel = Callable[[Axes, Compared, Measure], None]
SUBSETS = ((INK, "o"), ("#009e73", "s"), (ACCENT, "D"))


def _drawn(compared: Compared) -> list[int]:
    """The comparisons of the right-hand panel."""
    kind = Kind.MEAN if compared.layout.against_zero else Kind.DIFFERENCE
    return [index for index, one in enumerate(compared.layout.comparisons) if one.kind == kind and one.basic]


def shows_differences(compared: Compared) -> bool:
    return bool(_drawn(compared))


def draw_comparisons(compared: Compared, left: Panel, stem: Path, source: Source) -> bytes:
    names = list(compared.layout.names.values())
    height = max(2.5, 0.9 + row_inches(names, 0.22 + 0.08 * len(compared.subsets)) * len(names))
    with panels(stem, source, len(compared.measures), 1 + shows_differences(compared), height) as drawn:
        for row, measure in zip(drawn.grid, compared.measures, strict=True):
            row[0].set_title(measure.title)
            left(row[0], compared, measure)
            for axes in row[1:]:
                _draw_differences(axes, compared, measure)
    return drawn.narrow


def _with_unit(text: str, unit: str) -> str:
    return f"{text} ({unit.strip()})" if unit else text


def draw_means(axes: Axes, compared: Compared, measure: Measure) -> None:
    """Over the levels, if every condition is of a series; otherwise a row for each condition."""
    layout, column = compared.layout, measure.columns[0]
    means = compared.overall()[column.name].to_numpy(float) * column.scale
    singles = measure.singles(compared.trials, len(means)) * column.scale if len(compared.trials) else None
    heading = _with_unit(column.heading, column.unit)
    if not is_by_level(compared):
        label_rows(axes, list(layout.names.values()))
        if singles is not None and len(singles):
            single_points(axes, singles, (-0.25, 0.25), of_people=measure.PER_PARTICIPANT)
        axes.plot(means, range(len(means)), "|", color=INK, ms=18, mew=2.5, label="Mean")
        axes.set(xlabel=heading)
        return
    for index, line in enumerate(layout.lines):
        style = line_style(index)
        if singles is not None and len(singles) and len(layout.lines) == 1:
            own = singles[:: -(-len(singles) // MAX_POINTS), line.conditions]
            spread = np.linspace(-1, 1, len(own))[:, None] * 0.15 * np.diff(line.levels).min()
            axes.plot(
                (line.levels + spread).ravel(), own.ravel(), ms=3, **single_style(measure.PER_PARTICIPANT)
            )
        axes.plot(line.levels, means[line.conditions], label=short(layout.called(line.name)), **style)
    axes.xaxis.set_major_locator(
        FixedLocator(sorted({one for line in layout.lines for one in line.levels}), nbins=11)
    )
    axes.set(xlabel="Level (%)", ylabel=heading)


def is_by_level(compared: Compared) -> bool:
    layout = compared.layout
    return len({index for line in layout.lines for index in line.conditions}) == len(layout.conditions)


def _draw_differences(axes: Axes, compared: Compared, measure: Measure) -> None:
    drawn, layout = _drawn(compared), compared.layout
    for index, (subset, (colour, marker)) in enumerate(zip(compared.subsets, SUBSETS, strict=False)):
        tests = [compared.contrasts(measure, subset)[one] for one in drawn]
        heights = np.arange(len(tests)) + 0.24 * (index - (len(compared.subsets) - 1) / 2)
        axes.hlines(heights, [test.ci_low for test in tests], [test.ci_high for test in tests], color=colour)
        name = f"{subset.capitalize()} trials" if len(compared.subsets) > 1 else "Difference"
        label = f"{name}, {apa.level(compared.alpha)} interval"
        axes.plot([test.estimate for test in tests], heights, marker, color=colour, ms=5, label=label)
    label_rows(axes, [layout.called(test.transform) for test in tests])
    versus = layout.called(tests[0].versus or "0")
    if len({test.versus for test in tests}) > 1:
        series, level, _ = layout.places[tests[0].versus]
        versus = f"{called(tests[0].versus, series, level)}, viewed alike"
    difference = "Adjusted difference" if measure.adjusted else "Difference"
    axes.set(title=f"Against {short(versus)}", xlabel=_with_unit(difference, measure.unit))
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    axes.update_datalim([(0, 0)])
    axes.autoscale_view(scaley=False)
    reference_line(axes, 0)
