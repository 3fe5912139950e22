"""What the tasks share that compare conditions: from rows or simulated answers to tests."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from math import isnan
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from carilab_analysis.cleaning.dataset import Dataset
from carilab_analysis.cleaning.limits import MAX_FACES, MAX_OPTIONS, MAX_QUESTIONS, within_limit
from carilab_analysis.cleaning.parts import Part
from carilab_analysis.comparisons.contrasts import Compared
from carilab_analysis.comparisons.layout import FEWEST_LEVELS, LEVEL_STEP, Comparison, Kind, Layout, Place
from carilab_analysis.comparisons.measures import BIAS, RT, SENSITIVITY, Measure, by_condition
from carilab_analysis.comparisons.section import ComparisonSection
from carilab_analysis.comparisons.words import PER_STEP
from carilab_analysis.reading.cells import present
from carilab_analysis.reading.labels import ordered
from carilab_analysis.reading.responses import LARGEST_FRACTION, Responses, as_numbers
from carilab_analysis.section import Section
from carilab_analysis.statistics.choice_counts import indices
from carilab_analysis.statistics.clustered import Indices, Vector
from carilab_analysis.statistics.shares import FACES_IN_GENERAL
from carilab_analysis.statistics.trials import Trials, conditions_met
from carilab_analysis.tasks.task import Effect, TaskAnalysis, Verdict, protocol_of
from carilab_analysis.words import counted, listed
from carilab_protocols.condition_set import ConditionSet
from carilab_protocols.errors import CarilabError, suggest
from carilab_protocols.population import Answers, Design
from carilab_protocols.schema.conditions import VERIDICAL

UNNAMED_SERIES = "the series"
MOST_UNANSWERED = 0.1


class Planted(NamedTuple):
    """What `[simulation]` gives each condition in one measure."""

    measure: str
    values: Vector
    ways: tuple[str, str]
    """Follow the size of a positive and of a negative effect."""


class ComparingTask(TaskAnalysis):
    MEASURES: ClassVar[tuple[Measure, ...]]
    SECTION: ClassVar[type[ComparisonSection]] = ComparisonSection
    BY_KIND: ClassVar[bool] = False
    """Whether match and mismatch trials are also analysed apart."""
    PAIRS: ClassVar[bool] = False
    """Whether a trial belongs to the cluster of `other_face` too."""

    def measures(self, part: Part, rows: pd.DataFrame | None) -> Sequence[Measure]:
        """`rows` is None for simulated answers. Another program's log may have no times."""
        untimed = rows is not None and len(rows) and rows["rt_s"].isna().all()
        return [measure for measure in self.MEASURES if not (untimed and measure is RT)]

    def conditions(self, rows: pd.DataFrame) -> pd.Series:
        return rows["shown"]

    def values(self, rows: pd.DataFrame) -> Vector:
        return as_numbers(rows["response"])

    def remarks(self, part: Part, compared: Compared) -> list[str]:
        """What a reader of the first finding must know."""
        return []

    def layout(self, part: Part, rows: pd.DataFrame | None) -> Layout:
        places = {} if rows is None else _logged_places(self.conditions(rows), rows)
        if part.protocol and set(places) <= set(part.protocol.conditions):
            cells = {name: protocol_of(part).cell(name) for name in part.protocol.conditions}
            places = {name: Place(cell.series, cell.level, cell.viewing) for name, cell in cells.items()}
        if part.options and set(places) <= set(part.options):
            places = {name: places.get(name, Place(name)) for name in part.options}
        return Layout(places, self.baselines(part, list(places)), _apart_from_veridical(part))

    def baselines(self, part: Part, conditions: Sequence[str]) -> list[str]:
        """The one that the researcher has named, if any."""
        if part.baseline and part.baseline not in conditions:
            raise CarilabError(
                f"[analysis.parts.{part.name}] baseline: no condition is called '{part.baseline}'. "
                + suggest(part.baseline, conditions)
            )
        return [part.baseline] if part.baseline else []

    def analyse(self, dataset: Dataset, part: Part, predictions: Mapping[str, str]) -> list[Section]:
        rows, sections = dataset.rows_of(part), []
        questions = present(rows["question"]) or [part.name]
        within_limit(len(questions), MAX_QUESTIONS, "questions")
        for question in questions:
            asked = rows if len(questions) == 1 else rows[rows["question"] == question]
            layout, kept = self.layout(part, asked), asked[asked["excluded"] == ""]
            faces = sorted({*present(kept["face"]), *(present(kept["other_face"]) if self.PAIRS else ())})
            if self.lacks_levels(asked, layout):
                dataset.diagnostics.warn(
                    f"No trend was tested for {question}, as its levels do not give each condition one of "
                    "its own. Check the column level, and tell several series apart in a column series."
                )
            if (
                layout.lines
                and max(abs(level) for line in layout.lines for level in line.levels) <= LARGEST_FRACTION
            ):
                dataset.diagnostics.warn(
                    f"The levels of {question} were taken as percent, but look like fractions. If so, "
                    "multiply them by 100: the p values stay, but the size of each trend is wrong."
                )
            within_limit(len(layout.conditions), MAX_OPTIONS, "conditions")
            within_limit(len(faces), MAX_FACES, "faces")
            trials, measures = self._trials(kept, layout, faces), self.measures(part, asked)
            compared = Compared(
                question,
                trials,
                layout,
                measures,
                dataset.settings.alpha,
                predictions.get(question),
                self.BY_KIND,
            )
            named = len(questions) > 1 or sum(one.about_faces for one in dataset.parts) > 1
            sections.append(
                self.SECTION(
                    compared, faces, part.rules, self.HAS_RIGHT_ANSWERS, named, self.remarks(part, compared)
                )
            )
        return list(sections)

    def lacks_levels(self, rows: pd.DataFrame, layout: Layout) -> bool:
        """Whether the rows have levels of which the layout could make nothing."""
        placed = any(place.level for place in layout.places.values())
        return rows["level"].nunique() >= FEWEST_LEVELS and not placed

    def _trials(self, rows: pd.DataFrame, layout: Layout, faces: Sequence[str]) -> Trials:
        face = indices(rows["face"], faces)
        other = indices(rows["other_face"], faces) if self.PAIRS else face
        return Trials(
            rows["participant"].cat.codes.to_numpy(np.intp),
            face,
            np.where(other < 0, face, other),
            indices(self.conditions(rows), layout.conditions),
            ((rows["match"] == "yes").to_numpy(np.int8) - (rows["match"] == "no").to_numpy(np.int8))
            * self.TIMED,
            (rows["correct"] == "yes").to_numpy(),
            rows["rt_s"].where(rows["rt_excluded"] == "").to_numpy(),
            self.values(rows),
        )

    def simulated_conditions(self, part: Part, layout: Layout, design: Design) -> Indices:
        return design.condition

    def simulated_values(self, part: Part, design: Design, answers: Answers) -> Vector:
        return answers.response

    def simulated(self, part: Part, participants: int, rng: np.random.Generator) -> Iterator[Compared]:
        """One study after another, in the part's own counterbalancing and after its exclusions."""
        assert part.study is not None
        protocol, rules, settings = protocol_of(part), part.rules, part.study.analysis
        design, layout, measures = (
            protocol.design(participants),
            self.layout(part, None),
            self.measures(part, None),
        )
        person, condition = design.participant, self.simulated_conditions(part, layout, design)
        other = np.where(self.PAIRS & (design.other_face >= 0), design.other_face, design.face)
        kind = np.where(self.TIMED & (design.match >= 0), 2 * design.match - 1, 0).astype(np.int8)
        question = protocol.questions[0]
        while True:
            answers = protocol.answers(design, rng)
            answered = ~np.isnan(answers.response)
            correct = answers.correct & answered
            in_range = (
                answered
                & (answers.rt_s >= (rules.min_rt_s or 0))
                & (answers.rt_s <= (rules.max_rt_s or np.inf))
            )
            kept = answers.familiar | (not (rules.unfamiliar and protocol.asks_familiarity))
            accuracy = np.bincount(person, correct & kept) / np.maximum(np.bincount(person, kept), 1)
            kept &= (accuracy[person] >= (rules.min_accuracy or 0)) & (in_range | self.TIMED)
            times = np.where(correct & in_range, answers.rt_s, np.nan)
            values = self.simulated_values(part, design, answers)
            trials = Trials(person, design.face, other, condition, kind, correct, times, values).where(kept)
            yield Compared(
                question,
                trials,
                layout,
                measures,
                settings.alpha,
                settings.predictions.get(question),
                self.BY_KIND,
            )

    @abstractmethod
    def planted(self, part: Part) -> list[Planted]:
        """The first is what `--effect` sets."""

    def sought(self, part: Part) -> list[tuple[Effect, Comparison]]:
        """The planned comparisons that have an effect; failing those, one without."""
        assert part.study is not None
        question = protocol_of(part).questions[0]
        predicted = part.study.analysis.predictions.get(question)
        layout = self.layout(part, None)
        comparisons = [
            one for one in layout.comparisons if one.basic and (one.planned or one.name == predicted)
        ]
        effects = [
            (_effect(question, one, planted, layout), one)
            for planted in self.planted(part)
            for one in comparisons
        ]
        unplanted = sorted(effects, key=lambda pair: pair[1].name != predicted)[:1]
        return [pair for pair in effects if pair[0].size] or unplanted

    def effects(self, part: Part) -> list[Effect]:
        return [effect for effect, _ in self.sought(part)]

    def target(self, part: Part) -> Comparison:
        """The comparison whose size `--effect` sets."""
        return self.sought(part)[0][1]

    def with_effect(self, part: Part, size: float) -> dict[str, Any]:
        target = self.target(part)
        if target.kind == Kind.TREND:
            return {"per_level": size * 100 / LEVEL_STEP}
        return {"effects": {target.name: size}}

    def verdicts(
        self, part: Part, participants: int, runs: int, rng: np.random.Generator
    ) -> Iterator[Verdict]:
        sought = self.sought(part)
        for compared in islice(self.simulated(part, participants, rng), runs):
            measures = {one.name: one for one in compared.measures}
            models = {
                name: compared.model(measures[name]) for name in {effect.measure for effect, _ in sought}
            }
            for effect, comparison in sought:
                test = compared.test(comparison, measures[effect.measure], models[effect.measure])
                right_way = test.statistic * (effect.size or -1) > 0
                yield Verdict(effect, FACES_IN_GENERAL, test.p, test.p_adjusted, right_way)


class DetectionTask(ComparingTask):
    """Yes or no, where `match` says which is right."""

    TIMED = HAS_RIGHT_ANSWERS = True
    MEASURES = (SENSITIVITY, BIAS, RT)
    MATCH: ClassVar[str]
    """What `match` must say."""

    def read(self, responses: Responses, part: Part) -> None:
        responses.as_yes_or_no()
        responses.settle_status("timeout")
        responses.need_one_condition(part.options)
        responses.need("match", self.MATCH)
        responses.settle_correct()
        responses.check_times(needed=False)

    def values(self, rows: pd.DataFrame) -> Vector:
        said_yes = (rows["correct"] == "yes") == (rows["match"] == "yes")
        return said_yes.astype(float).where(rows["status"] == "answered").to_numpy()

    def remarks(self, part: Part, compared: Compared) -> list[str]:
        """What d′ does not rest on."""
        trials, names, remarks = compared.trials, list(compared.layout.names.values()), []
        late = by_condition(trials, np.isnan(trials.value), len(names))
        if late["sum"].any():
            counts = (
                f"{row['sum']:,.0f} of {row['count']:,.0f} in {names[index]}"
                for index, row in late.iterrows()
            )
            remarks.append(f"Unanswered trials entered neither d′ nor the criterion: {listed(counts, 24)}.")
        if late["mean"].max() > MOST_UNANSWERED:
            remarks.append("So many missing answers can bias both.")
        if len(trials):
            met = conditions_met(trials.clusters.participant, trials.condition, len(names)).sum()
            if lacking := int(met - np.isfinite(SENSITIVITY.singles(trials, len(names))).sum()):
                remarks.append(
                    f"In {counted(lacking, 'case')}, a participant lacked answers to one kind of trial in a "
                    "condition, and so entered no comparison with it."
                )
        return remarks

    def planted(self, part: Part) -> list[Planted]:
        protocol = protocol_of(part)
        criteria = protocol.planted(protocol.simulation.criterion_effects)
        return [
            planted_score(part, SENSITIVITY, (" higher in d′", " lower in d′")),
            Planted(BIAS.name, criteria, (" stricter in criterion", " more lenient in criterion")),
            planted_time(part),
        ]


def planted_score(part: Part, measure: Measure, ways: tuple[str, str]) -> Planted:
    return Planted(measure.name, protocol_of(part).means, ways)


def planted_time(part: Part) -> Planted:
    return Planted(RT.name, 100 * protocol_of(part).rt_factors, ("% slower", "% faster"))


def _effect(question: str, comparison: Comparison, planted: Planted, layout: Layout) -> Effect:
    versus = layout.called(comparison.versus)
    size = round(float(comparison.weights @ planted.values), 9)
    digits = f"{abs(size):.3g}"
    # A unit stands in the plural, which fits 1.0 but not 1.
    amount = ("1.0" if digits == "1" else digits) + planted.ways[size <= 0]
    against = {
        Kind.TREND: PER_STEP,
        Kind.TREND_DIFFERENCE: f"{PER_STEP}, relative to {versus}",
        Kind.MEAN: "than the veridical picture",
    }.get(comparison.kind, f"than {versus}")
    description = f"{layout.called(comparison.name)} is {amount} {against}"
    return Effect(question, comparison.name, size, description, comparison.versus, planted.measure)


def _logged_places(conditions: pd.Series, rows: pd.DataFrame) -> dict[str, Place]:
    """By the columns `series`, `level` and `viewing`, if they give each condition one place of its own."""
    logged = rows[["series", "level", "viewing"]].assign(name=conditions).drop_duplicates()
    places = {}
    for series, level, viewing, name in logged.itertuples(index=False):
        unnamed = name if isnan(level) or name == VERIDICAL else UNNAMED_SERIES
        own = 0.0 if (series or unnamed) == VERIDICAL else None if isnan(level) else level
        places[name] = Place(series or unnamed, own, viewing)
    if len(set(places.values())) < len(logged):
        return {name: Place(name, 0 if name == VERIDICAL else None) for name in ordered(list(places))}
    order = ordered([place.series for place in places.values()])
    plain_first = [
        place.viewing
        for name, place in places.items()
        if name == VERIDICAL or not name.endswith(place.viewing)
    ]
    return dict(
        sorted(
            places.items(),
            key=lambda item: (
                item[1].viewing not in plain_first,
                item[1].viewing,
                order.index(item[1].series),
                item[1].level or 0,
            ),
        )
    )


def _apart_from_veridical(part: Part) -> frozenset[str]:
    """The series, such as drawings, that at level 0 would not be the veridical picture."""
    series = {name: one for name, one in (part.study.conditions if part.study else {}).items() if one.levels}
    at_zero = ConditionSet(
        {name: one.model_copy(update={"levels": (0,)}) for name, one in series.items()}, {}
    )
    return frozenset(name for name in series if at_zero.series[name, ""] != [VERIDICAL])
