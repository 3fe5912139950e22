"""One question whose conditions are compared, as a section of the results."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import pandas as pd

from carilab_analysis.comparisons import words
from carilab_analysis.comparisons.contrasts import Compared, Contrast
from carilab_analysis.comparisons.figure import Panel, draw_comparisons, draw_means, shows_differences
from carilab_analysis.comparisons.measures import Measure
from carilab_analysis.comparisons.mixed import by_condition_and_level
from carilab_analysis.comparisons.tables import means_table, tests_table
from carilab_analysis.display import apa
from carilab_analysis.display.finding import Finding
from carilab_analysis.display.table import Table
from carilab_analysis.reading.counts import counts_table
from carilab_analysis.section import MixedModel, Section
from carilab_analysis.statistics.choice_counts import ChoiceCounts, cross
from carilab_analysis.statistics.trials import ALL
from carilab_analysis.words import capitalised, heading, spoken, uncapitalised
from carilab_protocols.record import Source
from carilab_protocols.schema.analysis import Exclusions

FIRST_COLUMNS = ("trials", "transform", "n", "correct", "accuracy")


@dataclass(frozen=True)
class ComparisonSection(Section):
    compared: Compared
    face_names: Sequence[str]
    rules: Exclusions
    scored: bool
    """Whether answers are right or wrong."""
    named: bool
    """Whether each finding names the question, as it must beside others."""
    remarks: Sequence[str] = ()
    """What the task adds to the first finding."""

    @property
    def title(self) -> str:
        return heading(self.compared.name)

    @property
    def questions(self) -> Sequence[Compared]:
        return [self.compared]

    @property
    def faces(self) -> Collection[str]:
        return self.face_names

    @property
    def predictable(self) -> Mapping[str, Collection[str]]:
        return {self.compared.name: [one.name for one in self.compared.layout.comparisons if one.basic]}

    @property
    def names(self) -> Mapping[str, str]:
        return self.compared.layout.names

    @property
    def left_panel(self) -> tuple[Panel, str]:
        """With its part of the caption."""
        return draw_means, "each condition's mean, as in the table."

    @property
    def caption(self) -> str:
        if not shows_differences(self.compared):
            return capitalised(self.left_panel[1])
        first = "For each measure, the first" if len(self.compared.measures) > 1 else "The first"
        return (
            f"{first} panel shows {self.left_panel[1]} The second shows differences, with uncorrected "
            f"{apa.level(self.compared.alpha)} intervals for new participants and new faces."
        )

    def draw(self, stem: Path, source: Source) -> bytes:
        return draw_comparisons(self.compared, self.left_panel[0], stem, source)

    def files(self) -> dict[str, pd.DataFrame]:
        tests = pd.DataFrame(self.compared.tests, columns=[field.name for field in fields(Contrast)])
        tests = tests.assign(
            test=list(map(str, tests["test"])), planned=np.where(tests["planned"], "yes", "no")
        )
        conditions = self.compared.conditions
        columns = list(dict.fromkeys([*(name for name in FIRST_COLUMNS if name in conditions), *conditions]))
        return {"counts": self._counts(), "tests": tests, "conditions": conditions[columns]}

    def _counts(self) -> pd.DataFrame:
        """By face and condition: `count` right answers out of `n`, or the `mean` of `n` numbers."""
        trials, conditions = self.compared.trials, self.compared.layout.conditions

        def summed(values: np.ndarray | None) -> pd.DataFrame:
            sums = cross(trials.face, trials.condition, (len(self.face_names), len(conditions)), values)
            return counts_table([ChoiceCounts(self.compared.name, conditions, tuple(self.face_names), sums)])

        n = summed(None)["count"]
        if self.scored:
            return summed(trials.correct).astype({"count": int}).assign(n=n)
        sums = summed(trials.value)
        return sums.assign(count=n, n=n, mean=sums["count"] / n)

    def summary(self) -> Iterator[Table]:
        yield means_table(self.compared, ALL)
        if self.compared.layout.comparisons:
            yield from (tests_table(self.compared, measure, ALL) for measure in self.compared.measures)

    def tables(self) -> Iterator[Table]:
        yield from self.summary()
        for subset in list(self.compared.subsets)[1:]:
            yield means_table(self.compared, subset)
            yield from (tests_table(self.compared, measure, subset) for measure in self.compared.measures)

    def _topic(self, measure: Measure) -> str:
        if not measure.is_topic or measure.title == self.title:
            return self.title
        return f"{self.title}, {uncapitalised(measure.title)}" if self.named else measure.title

    def findings(self) -> Iterator[Finding]:
        for number, measure in enumerate(self.compared.measures):
            headline, detail = words.finding(
                self.compared, measure, self._topic(measure), len(self.face_names)
            )
            yield Finding(headline, " ".join([detail, *(() if number else self.further_remarks())]))

    def further_remarks(self) -> list[str]:
        """What follows the first measure, in its finding and in its paragraph."""
        return [*self.remarks, *self.prediction_words()]

    def predicted_test(self) -> Contrast | None:
        if (predicted := self.compared.prediction) is None:
            return None
        return self.compared.contrasts(self.compared.measures[0])[
            self.compared.layout.comparisons.index(predicted)
        ]

    def prediction_words(self) -> Iterator[str]:
        if (test := self.predicted_test()) and test.computed:
            was = "was" if test.p_adjusted < self.compared.alpha else "was not"
            yield f"The predicted contrast, {words.named(test, self.compared.layout)}, {was} significant."

    def method(self) -> Iterator[str]:
        return words.method(self.compared, self.rules)

    def results(self) -> Iterator[str]:
        if not len(self.compared.trials):
            yield f"There were no {spoken(self.compared.name)} trials to analyse."
            return
        for number, measure in enumerate(self.compared.measures):
            yield " ".join(
                [words.results_paragraph(self.compared, measure), *(() if number else self.further_remarks())]
            )

    def mixed_models(self) -> Iterable[MixedModel]:
        for measure in self.compared.measures:
            if model := measure.mixed_model(
                self.compared.name, has_kinds=bool(self.compared.trials.kind.any())
            ):
                yield from by_condition_and_level(self.compared, model)
