"""Speeded recognition: time and accuracy, against the veridical picture and the uniform caricature."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from carilab_analysis.cleaning.parts import Part
from carilab_analysis.comparisons.layout import LEVEL_STEP, Kind, Layout
from carilab_analysis.comparisons.measures import ACCURACY, RT
from carilab_analysis.comparisons.section import ComparisonSection
from carilab_analysis.reading.responses import Responses
from carilab_analysis.tasks.comparing import ComparingTask, Planted, planted_time
from carilab_analysis.tasks.task import protocol_of
from carilab_analysis.words import listed
from carilab_protocols.errors import CarilabError
from carilab_protocols.schema.analysis import Exclusions

UNIFORM = "uniform"


class RecognitionSection(ComparisonSection):
    def prediction_words(self) -> Iterator[str]:
        """A prediction here has a direction: a shorter time."""
        if test := self.predicted_test():
            name, versus = map(self.compared.layout.called, (test.transform, test.versus))
            held = (
                "held" if test.p_adjusted < self.compared.alpha and test.estimate < 0 else "was not confirmed"
            )
            yield f"The prediction that {name} is faster than {versus} {held}."


class Recognition(ComparingTask):
    NAME = "recognition"
    TIMED = HAS_RIGHT_ANSWERS = BY_KIND = True
    MEASURES = (RT, ACCURACY)
    SECTION = RecognitionSection
    RULES = Exclusions(min_rt_s=0.2, max_rt_s=3.0)
    SPREADS = ("residual_sd", "face_by_condition_sd")

    def read(self, responses: Responses, part: Part) -> None:
        responses.as_yes_or_no()
        responses.settle_status("timeout")
        responses.need_one_condition(part.options)
        responses.settle_correct()
        responses.check_times(needed=True)

    def layout(self, part: Part, rows: pd.DataFrame | None) -> Layout:
        layout = super().layout(part, rows)
        if len(layout.conditions) < 2:
            raise CarilabError(
                "Recognition needs two conditions to compare, but shown has only "
                f"{listed(layout.conditions)}."
            )
        made = part.study.condition_set.made if part.study else {}
        in_a_line = {layout.conditions[index] for line in layout.lines for index in line.conditions}
        others = (name for name in layout.conditions if name != layout.baseline and name not in in_a_line)
        uniform = [name for name in others if (made[name].method if name in made else name) == UNIFORM]
        return replace(layout, baselines=[layout.baseline, *uniform[:1]])

    def planted(self, part: Part) -> list[Planted]:
        protocol = protocol_of(part)
        points = 100 * protocol.planted(protocol.simulation.accuracy_effects)
        ways = (" percentage points more accurate", " percentage points less accurate")
        return [
            planted_time(part),
            Planted(ACCURACY.name, points, ways),
        ]

    def with_effect(self, part: Part, size: float) -> dict[str, Any]:
        if not -1 < size < 1:
            raise CarilabError(
                f"The effect is a change in reaction time, such as -0.04 for 4% faster, not {size:g}."
            )
        target = self.target(part)
        if target.kind == Kind.TREND:
            return {"rt_per_level": size * 100 / LEVEL_STEP}
        return {"rt_effects": {target.name: size}}
