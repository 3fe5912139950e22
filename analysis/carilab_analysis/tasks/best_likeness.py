"""Best likeness: the mean level that is chosen, against 0."""

from statistics import fmean
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from carilab_analysis.cleaning.parts import Part
from carilab_analysis.comparisons.contrasts import Compared
from carilab_analysis.comparisons.figure import Panel
from carilab_analysis.comparisons.layout import Layout, Place
from carilab_analysis.comparisons.measures import Column, Measure, Model, Score, by_condition, smallest_step
from carilab_analysis.comparisons.section import ComparisonSection
from carilab_analysis.display import apa
from carilab_analysis.display.figures import line_style, reference_line, short
from carilab_analysis.reading.cells import filled, present, recode
from carilab_analysis.reading.labels import is_ours, ordered
from carilab_analysis.reading.responses import LARGEST_FRACTION, Responses, as_numbers
from carilab_analysis.section import MixedModel
from carilab_analysis.statistics.means import PlainMeans
from carilab_analysis.statistics.trials import Trials
from carilab_analysis.tasks.comparing import ComparingTask, Planted, planted_score
from carilab_analysis.tasks.task import protocol_of
from carilab_protocols.tasks import best_likeness

ONE_SERIES = "all"
MOST_BINS = 21


class ChosenLevel(Score):
    def fit(self, used: Trials, size: int) -> Model:
        return PlainMeans(used, used.value, size, smallest_step(used.value))

    def describe(self, trials: Trials, model: Model, size: int) -> dict[str, object]:
        own = by_condition(trials, trials.value, size)
        return {"mean": own["mean"], "sd": own["std"]}


LEVEL = ChosenLevel(
    name="level",
    title="Best likeness",
    subject="The best likeness was",
    means="The mean level chosen as the best likeness was",
    method="The level chosen was averaged over all trials.",
    columns=(Column("mean", "Mean level", 1, unit="%"), Column("sd", "SD", 1, aside="SD = {}")),
    ways=("more exaggerated", "less exaggerated"),
    unit=" percentage points",
    decimals=1,
)


def _draw_choices(axes: Axes, compared: Compared, measure: Measure) -> None:
    trials, levels = compared.trials, np.unique(compared.trials.value)
    if len(levels) > MOST_BINS:
        levels = np.linspace(levels[0], levels[-1], MOST_BINS)
    nearest = np.searchsorted((levels[1:] + levels[:-1]) / 2, trials.value)
    for index, name in enumerate(compared.layout.conditions):
        if (counts := np.bincount(nearest[trials.condition == index], minlength=len(levels))).any():
            axes.plot(
                levels,
                100 * counts / counts.sum(),
                label=short(compared.layout.called(name)),
                **line_style(index),
            )
    reference_line(axes, 0)
    axes.set(xlabel="Level chosen (%)", ylabel="Share of choices (%)", ylim=(0, None))


class BestLikenessSection(ComparisonSection):
    @property
    def left_panel(self) -> tuple[Panel, str]:
        return _draw_choices, "how often each level was chosen; the dashed line is the veridical picture."

    def mixed_models(self) -> list[MixedModel]:
        conditions = self.compared.layout.conditions
        return [
            MixedModel(
                title="Level chosen (each coefficient is a mean level, against 0)",
                question=self.compared.name,
                outcome="number(response)",
                labels=conditions,
                condition='ifelse(viewing == "", series, paste(series, viewing, sep = "_"))',
                fixed="0 + condition" if len(conditions) > 1 else "1",
                slopes=("condition",),
            )
        ]


class BestLikeness(ComparingTask):
    NAME = "best_likeness"
    MEASURES = (LEVEL,)
    SECTION = BestLikenessSection
    PARTICIPANTS, FACES = (10, 20, 40), (6, 12, 24)
    SPREADS = ("score_participant_sd", "score_face_sd")

    def read(self, responses: Responses, part: Part) -> None:
        trials = responses.trials
        responses.settle_status("not_asked")
        responses.need_numbers()
        levels = pd.Series(as_numbers(trials["response"]), trials.index).where(
            responses.rows & ~is_ours(trials)
        )
        if 0 < levels.abs().max() <= LARGEST_FRACTION:
            responses.check(levels.abs() > 0, "a level must be in percent, and this looks like a fraction.")
        named = recode(trials["shown"], lambda shown: ONE_SERIES if "|" in shown or not shown else shown)
        trials["series"] = filled(trials["series"], responses.rows & (trials["series"] == ""), named)

    def lacks_levels(self, rows: pd.DataFrame, layout: Layout) -> bool:
        """Its levels are the answers."""
        return False

    def conditions(self, rows: pd.DataFrame) -> pd.Series:
        joined = rows["series"].str.cat(rows["viewing"], sep="_").astype("category")
        return recode(joined, lambda name: name.removesuffix("_"))

    def layout(self, part: Part, rows: pd.DataFrame | None) -> Layout:
        logged = [] if rows is None else present(self.conditions(rows))
        names = part.options if set(logged) <= set(part.options) else ordered(logged)
        known = protocol_of(part).condition_names if part.protocol else {}
        return Layout(
            {name: Place(name) for name in names},
            self.baselines(part, names),
            against_zero=True,
            own_names={name: known[name] for name in names if name in known},
        )

    def remarks(self, part: Part, compared: Compared) -> list[str]:
        """Guessing gives a mean of 0 only among levels that lie evenly around it."""
        if isinstance(protocol := part.protocol, best_likeness.BestLikeness):
            middles = {fmean(map(protocol.level_of, ladder)) for ladder in protocol.ladders.values()}
        else:
            chosen = compared.trials.value
            middles = {float(chosen.min() + chosen.max()) / 2} if len(chosen) else set()
        known = "on offer" if part.protocol else "that anybody chose"
        return [
            f"The levels {known} centre on {apa.number(middle, 1, signed=True)}%, so guessing or a pull "
            "towards the middle would also give a mean other than 0."
            for middle in sorted(middles)
            if abs(middle) > 0.05
        ]

    def planted(self, part: Part) -> list[Planted]:
        return [planted_score(part, LEVEL, ("% more exaggerated", "% less exaggerated"))]

    def with_effect(self, part: Part, size: float) -> dict[str, Any]:
        return {"mean": size}
