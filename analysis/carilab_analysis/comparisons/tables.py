"""The means of the conditions, and the tests of each measure, as tables."""

from collections.abc import Iterator

from carilab_analysis.comparisons import words
from carilab_analysis.comparisons.contrasts import Compared
from carilab_analysis.comparisons.measures import Column, Measure
from carilab_analysis.display import apa
from carilab_analysis.display.table import PREDICTED, Strong, Table, Wrapping
from carilab_analysis.statistics.trials import ALL


def _on(compared: Compared, subset: str) -> str:
    return f", {subset} trials" if len(compared.subsets) > 1 else ""


def means_table(compared: Compared, subset: str) -> Table:
    columns = [*(one for measure in compared.measures for one in measure.columns), Column("n", "Trials", 0)]
    rows = [
        [
            compared.layout.called(row["transform"]),
            *(words.cell(row[column.name], column) for column in columns),
        ]
        for row in compared.overall(subset).to_dict("records")
    ]
    notes = [measure.note for measure in compared.measures if measure.note and subset == ALL]
    header = ["Condition", *(column.heading for column in columns)]
    return Table(f"By condition{_on(compared, subset)}", [header, *rows], notes)


def tests_table(compared: Compared, measure: Measure, subset: str) -> Table:
    alpha, is_corrected = compared.alpha, len(compared.layout.comparisons) > 1 or subset != ALL
    rows = [
        [
            "Comparison",
            "adjusted p" if is_corrected else "p",
            "Adjusted difference" if measure.adjusted else "Difference",
            f"{apa.level(alpha)} CI",
            "t",
            "df",
            "p for these faces",
        ]
    ]
    for comparison, test in zip(
        compared.layout.comparisons, compared.contrasts(measure, subset), strict=True
    ):
        predicted = (comparison, measure, subset) == (compared.prediction, compared.measures[0], ALL)
        name = words.label(test, compared.layout) + (" †" if predicted else "")
        if not test.computed:
            rows.append([name, *[apa.MISSING] * 6])
            continue
        p = apa.p_value(test.p_adjusted, alpha)
        rows.append(
            [
                name,
                Strong(p) if test.p_adjusted < alpha else p,
                Wrapping(words.size(test, measure)),
                words.bounds(test, measure),
                apa.number(test.statistic),
                str(test.df),
                apa.p_value(test.p_these_faces, alpha),
            ]
        )
    notes = list(_notes(compared, measure, subset))
    marks = list(_marks(compared, measure, subset))
    return Table(f"{measure.title}{_on(compared, subset)}", rows, notes, marks)


def _notes(compared: Compared, measure: Measure, subset: str) -> Iterator[str]:
    planned, following = (compared.families[one] * (1 if subset == ALL else 2) for one in (True, False))
    if subset == ALL:
        yield "The conclusions rest on the first p, which is for new participants and new faces."
        if measure.adjusted:
            yield (
                "An adjusted difference allows for who saw which face, so it need not be the difference "
                "between two unadjusted means."
            )
        if compared.layout.lines:
            yield f"A trend is the change {words.PER_STEP}."
    if following > 1:
        others = f"Each other p is multiplied by {planned}" if planned > 1 else "No other p is corrected"
        yield f"The p of a single level is multiplied by {following} (Bonferroni). {others}."
    elif following and planned > 1:
        yield (
            f"Each p is multiplied by {planned} (Bonferroni), except that of the single level which only "
            "follows up the trend."
        )
    elif planned > 1:
        yield f"Each p is multiplied by {planned} (Bonferroni)."


def _marks(compared: Compared, measure: Measure, subset: str) -> Iterator[str]:
    if compared.prediction and (measure, subset) == (compared.measures[0], ALL):
        yield PREDICTED
    for note in dict.fromkeys(test.note for test in compared.contrasts(measure, subset) if test.note):
        yield f"{apa.MISSING} Not computed: {note}."
