"""Adaptation: how far an anti-face shifts the identity strength at which a face is named."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from carilab_analysis.cleaning.parts import Part
from carilab_analysis.comparisons.contrasts import Compared
from carilab_analysis.comparisons.figure import Panel
from carilab_analysis.comparisons.layout import Layout, Place
from carilab_analysis.comparisons.measures import (
    ACCURACY_COLUMN,
    Column,
    Measure,
    Model,
    accuracy_columns,
    levels,
)
from carilab_analysis.comparisons.section import ComparisonSection
from carilab_analysis.display.figures import line_style
from carilab_analysis.reading.cells import present, recode
from carilab_analysis.reading.responses import Responses
from carilab_analysis.section import MixedModel
from carilab_analysis.statistics.clustered import Indices, Vector
from carilab_analysis.statistics.thresholds import Thresholds
from carilab_analysis.statistics.trials import Trials
from carilab_analysis.tasks.comparing import ComparingTask, Planted
from carilab_analysis.tasks.task import protocol_of
from carilab_protocols.population import Answers, Design
from carilab_protocols.schema.conditions import VERIDICAL
from carilab_protocols.tasks import adaptation

NONE, OTHER, MATCHING = "none", "other", "matching"
ADAPTORS = {"": NONE, "no": OTHER, "yes": MATCHING}
"""By `match`, in the order of the conditions."""
CALLED = {NONE: "no adaptor", OTHER: "another face's anti-face", MATCHING: "the face's own anti-face"}
FULL_STRENGTH = 100
"""Of the veridical picture, whose level is 0."""


@dataclass(frozen=True, kw_only=True)
class Threshold(Measure):
    guessing: float = 0

    def fit(self, used: Trials, size: int) -> Thresholds:
        return Thresholds(used, size, self.guessing)

    def describe(self, trials: Trials, model: Model, size: int) -> dict[str, object]:
        return accuracy_columns(trials, size) | {"threshold": levels(model, size)}


THRESHOLD = Threshold(
    name="threshold",
    title="Identity threshold",
    subject="The threshold was",
    means="The identity threshold was",
    method="Correct naming was fitted by maximum likelihood, over all participants and faces, as a "
    "logistic function of identity strength that rises from a guessing rate of {guessing} to 1, "
    "with a common slope and a threshold for each kind of adaptor. The threshold is the strength "
    "halfway up the function.",
    note="A threshold is the identity strength at which accuracy is halfway from guessing to 100%.",
    columns=(Column("threshold", "Threshold", 1, unit="%"), ACCURACY_COLUMN),
    unit=" percentage points",
    decimals=1,
)


def _draw_curves(axes: Axes, compared: Compared, measure: Measure) -> None:
    trials, model = compared.trials, compared.model(measure)
    assert isinstance(model, Thresholds)
    for index, name in enumerate(compared.layout.conditions):
        own, style = trials.where(trials.condition == index), line_style(index)
        if len(own):
            right = 100 * pd.Series(own.correct).groupby(own.value).mean()
            axes.plot(
                right.index,
                right,
                linestyle="",
                label=f"After {compared.layout.called(name)}",
                clip_on=False,
                **style,
            )
            strengths = np.linspace(trials.value.min(), trials.value.max(), 100)
            axes.plot(strengths, 100 * model.accuracy(index, strengths), color=style["color"])
    axes.axhline(100 * model.guessing, color="#666666", linestyle=":", linewidth=1, label="Guessing")
    axes.set(xlabel="Identity strength (%)", ylabel="Named correctly (%)", ylim=(0, 100))


class AdaptationSection(ComparisonSection):
    @property
    def left_panel(self) -> tuple[Panel, str]:
        return (
            _draw_curves,
            "the share of right answers after each kind of adaptor, and the fitted functions.",
        )

    def further_remarks(self) -> list[str]:
        strengths, overall = self.compared.trials.value, self.compared.overall()
        if not len(strengths):
            return []
        beyond = (overall["threshold"] < strengths.min()) | (overall["threshold"] > strengths.max())
        return super().further_remarks() + [
            f"The threshold for {CALLED[name]} lies beyond the strengths that were shown."
            for name in overall.loc[beyond, "transform"]
        ]

    def mixed_models(self) -> list[MixedModel]:
        return [
            MixedModel(
                title="Correct naming, in log odds and with no guessing rate (a shift is -100 * condition "
                "/ strength)",
                question=self.compared.name,
                outcome='correct == "yes"',
                labels=self.compared.layout.conditions,
                condition=f'ifelse(match == "yes", "{MATCHING}", ifelse(match == "no", "{OTHER}", "{NONE}"))',
                columns=(("strength", f"1 + number(level) / {FULL_STRENGTH}"),),
                fixed="condition + strength" if len(self.compared.layout.conditions) > 1 else "strength",
                slopes=("condition",),
                family="binomial()",
                pairs=self.compared.has_pairs,
            )
        ]


class Adaptation(ComparingTask):
    NAME = "adaptation"
    HAS_RIGHT_ANSWERS = PAIRS = True
    MEASURES = (THRESHOLD,)
    SECTION = AdaptationSection
    PARTICIPANTS, FACES, RUNS = (10, 20, 40), (8, 12, 16), 200

    def read(self, responses: Responses, part: Part) -> None:
        responses.settle_status("timeout")
        responses.check(
            responses.trials["level"].isna(), "level must be the test face's identity strength less 100."
        )
        responses.settle_names()

    def measures(self, part: Part, rows: pd.DataFrame | None) -> Sequence[Measure]:
        if isinstance(part.protocol, adaptation.Adaptation):
            guessing = part.protocol.guess
        else:
            assert rows is not None
            names = rows[rows["response"] != ""].groupby("face", observed=True)["response"].nunique()
            guessing = 1 / max([2, *names])
        return [
            replace(
                THRESHOLD, guessing=guessing, method=THRESHOLD.method.format(guessing=f"1/{1 / guessing:.0f}")
            )
        ]

    def remarks(self, part: Part, compared: Compared) -> list[str]:
        cells = map(protocol_of(part).cell, part.protocol.conditions) if part.protocol else ()
        if len({(cell.series, cell.viewing) for cell in cells if cell.series != VERIDICAL}) < 2:
            return []
        return ["The test faces' series and ways of viewing are pooled in these thresholds."]

    def lacks_levels(self, rows: pd.DataFrame, layout: Layout) -> bool:
        """Its levels are strengths within each condition."""
        return False

    def conditions(self, rows: pd.DataFrame) -> pd.Series:
        return recode(rows["match"], ADAPTORS.__getitem__)

    def values(self, rows: pd.DataFrame) -> Vector:
        return FULL_STRENGTH + rows["level"].to_numpy()

    def layout(self, part: Part, rows: pd.DataFrame | None) -> Layout:
        met = [] if rows is None else present(self.conditions(rows))
        planned = [NONE] if part.protocol and part.protocol.settings.baseline else []
        names = [name for name in ADAPTORS.values() if name in (met or [*planned, OTHER, MATCHING])]
        return Layout(
            {name: Place(name) for name in names},
            self.baselines(part, names) or names[:-1],
            own_names={name: CALLED[name] for name in names},
        )

    def simulated_conditions(self, part: Part, layout: Layout, design: Design) -> Indices:
        return pd.Index(layout.conditions).get_indexer(list(ADAPTORS.values()))[design.match + 1]

    def simulated_values(self, part: Part, design: Design, answers: Answers) -> Vector:
        protocol = protocol_of(part)
        shown = np.array([protocol.cell(name).level for name in protocol.conditions], float)
        return FULL_STRENGTH + shown[design.condition]

    def planted(self, part: Part) -> list[Planted]:
        effects = protocol_of(part).simulation.effects
        shifts = np.array([effects.get(name, 0) for name in self.layout(part, None).conditions], float)
        ways = (" percentage points higher in threshold", " percentage points lower in threshold")
        return [Planted(THRESHOLD.name, shifts, ways)]

    def with_effect(self, part: Part, size: float) -> dict[str, Any]:
        return {"effects": {MATCHING: size}}
