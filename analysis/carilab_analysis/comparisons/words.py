"""What the comparisons found: in plain words, and as paragraphs for a paper."""

from collections.abc import Callable, Iterator, Sequence
from math import isnan

from carilab_analysis.comparisons.contrasts import Compared, Contrast
from carilab_analysis.comparisons.layout import LEVEL_STEP, Kind, Layout
from carilab_analysis.comparisons.measures import RT, Column, Measure
from carilab_analysis.display import apa
from carilab_analysis.display.finding import CLUSTERING, FEW_FACES, Finding
from carilab_analysis.statistics.trials import ALL
from carilab_analysis.words import capitalised, counted, listed, uncapitalised
from carilab_protocols.schema.analysis import Exclusions
from carilab_protocols.words import level_words

MOST_NAMED = 8
PER_STEP = f"for each {LEVEL_STEP}% of level"
CLAIMS = {
    Kind.DIFFERENCE: "{way} with {name} than with {versus}",
    Kind.MEAN: "{way} than the veridical picture in the series {name}",
    Kind.TREND: "{way} at higher levels of {name}",
    Kind.TREND_DIFFERENCE: "the trend in {name} differs from that in {versus}",
    Kind.VIEWING: "{way} when {name} than when {versus}",
}
DETAILS = CLAIMS | {
    Kind.TREND: f"{{way}} {PER_STEP} in {{name}}",
    Kind.TREND_DIFFERENCE: f"{{way}} {PER_STEP} in {{name}}, relative to the trend in {{versus}}",
}
LABELS = {
    Kind.DIFFERENCE: "{name} minus {versus}",
    Kind.MEAN: "{name} against 0",
    Kind.TREND: "trend in {name}",
    Kind.TREND_DIFFERENCE: "trend in {name} minus that in {versus}",
    Kind.VIEWING: "{name} minus {versus}, overall",
}
NAMES = {
    Kind.DIFFERENCE: "{name} against {versus}",
    Kind.MEAN: "{name} against 0",
    Kind.TREND: "the trend in {name}",
    Kind.TREND_DIFFERENCE: "the trend in {name} against that in {versus}",
    Kind.VIEWING: "{name} against {versus} viewing",
}
OPENINGS = {
    Kind.DIFFERENCE: (
        "the {adjusted}difference ({name} minus {versus}) was",
        "the {adjusted}differences from {versus} were",
    ),
    Kind.MEAN: ("its difference from 0 was", "the differences from 0 were"),
    Kind.TREND: (
        f"the {{adjusted}}linear trend in {{name}}, {PER_STEP}, was",
        f"the {{adjusted}}linear trends {PER_STEP} were",
    ),
    Kind.TREND_DIFFERENCE: (
        "the {adjusted}difference in trend ({name} minus {versus}) was",
        "the {adjusted}differences from the trend in {versus} were",
    ),
    Kind.VIEWING: (
        "the {adjusted}overall difference ({name} minus {versus} viewing) was",
        "the {adjusted}overall differences from {versus} viewing were",
    ),
}
"""For one comparison, and for several."""


def _filled(form: str, test: Contrast, layout: Layout, **words: str) -> str:
    return form.format(name=layout.called(test.transform), versus=layout.called(test.versus), **words)


def label(test: Contrast, layout: Layout) -> str:
    return _filled(LABELS[test.test], test, layout)


def named(test: Contrast, layout: Layout) -> str:
    return _filled(NAMES[test.test], test, layout)


def _adjustment(compared: Compared) -> str:
    return f"adjusted for {'' if compared.is_all_between else 'participants and '}faces"


def decimals(test: Contrast, measure: Measure) -> int:
    """A trend is small beside a difference, and gets one more."""
    return measure.decimals + (test.test in (Kind.TREND, Kind.TREND_DIFFERENCE))


def size(test: Contrast, measure: Measure, signed: bool = True) -> str:
    def written(value: float, places: int) -> str:
        return apa.number(value if signed else abs(value), places, signed)

    places = decimals(test, measure)
    own = written(test.estimate, places) + measure.unit
    return own if isnan(test.ms) else f"{written(test.ms, places - 1)} ms ({own})"


def bounds(test: Contrast, measure: Measure) -> str:
    places = decimals(test, measure)
    if isnan(test.ms):
        return apa.interval(test.ci_low, test.ci_high, places)
    return apa.interval(test.ms_low, test.ms_high, places - 1) + " ms"


def cell(value: float, column: Column) -> str:
    return apa.MISSING if isnan(value) else apa.number(value * column.scale, column.decimals) + column.unit


def _in_full(test: Contrast, measure: Measure, alpha: float) -> str:
    return f"{size(test, measure)}, {apa.level(alpha)} CI {bounds(test, measure)}, {apa.t_test(test, alpha)}"


def _both_p(test: Contrast, alpha: float) -> str:
    adjusted = "adjusted " if test.p_adjusted != test.p else ""
    these, general = (adjusted + apa.p_is(p, alpha) for p in (test.p_these_faces, test.p_adjusted))
    return f"{these} for these faces, {general} in general"


def _plainly(
    tests: Sequence[Contrast],
    compared: Compared,
    measure: Measure,
    p_words: Callable[[Contrast, float], str] = apa.conclusion_p,
) -> str:
    def one(test: Contrast) -> str:
        way = f"{size(test, measure, signed=False)} {measure.ways[test.estimate < 0]}"
        p = p_words(test, compared.alpha)
        return f"{_filled(DETAILS[test.test], test, compared.layout, way=way)} ({p})"

    return listed(map(one, tests), MOST_NAMED)


def _claims(tests: Sequence[Contrast], layout: Layout, measure: Measure) -> str:
    groups: dict[tuple[Kind, str, str], list[str]] = {}
    for test in tests:
        groups.setdefault((test.test, measure.ways[test.estimate < 0], test.versus), []).append(
            layout.called(test.transform)
        )
    return "; ".join(
        CLAIMS[kind].format(way=way, name=listed(names, MOST_NAMED), versus=layout.called(versus))
        for (kind, way, versus), names in groups.items()
    )


def _nothing_found(kinds: set[Kind]) -> str:
    if Kind.MEAN in kinds:
        return "no reliable difference from the veridical picture"
    if kinds <= {Kind.TREND, Kind.TREND_DIFFERENCE}:
        return "no reliable linear trend"
    if Kind.TREND not in kinds:
        return "no reliable difference between conditions"
    return f"no reliable trend or {'planned' if Kind.DIFFERENCE in kinds else 'overall'} difference"


def finding(compared: Compared, measure: Measure, topic: str, faces: int) -> Finding:
    alpha, layout, tests = compared.alpha, compared.layout, compared.contrasts(measure)
    planned = [test for test in tests if test.computed and test.planned]
    if not planned:
        reason = next((test.note for test in tests if test.planned), "there is only one")
        return Finding(f"{topic}: no test is possible.", f"The conditions cannot be compared: {reason}.")
    lesser = [test for test in planned if test.p_these_faces < alpha <= test.p_adjusted]
    reliable, sentences = [test for test in planned if test.p_adjusted < alpha], []
    kinds = {test.test for test in planned}
    headline = _claims(reliable, layout, measure) if reliable else _nothing_found(kinds)
    subject = uncapitalised(measure.subject)
    opening = f"{capitalised(_adjustment(compared))}, {subject}" if measure.adjusted else measure.subject
    if reliable:
        sentences.append(f"{opening} {_plainly(reliable, compared, measure)}.")
        sentences.append("This can be expected with new participants and new faces.")
    elif lesser:
        headline += ", for faces in general"
    else:
        clearest = _plainly([min(planned, key=lambda test: test.p)], compared, measure)
        which = "Even this, the clearest result," if planned[1:] else "This"
        sentences.append(f"{opening} {clearest}. {which} could be chance.")
        sentences.append("The intervals show how large a difference may have been missed.")
    if lesser:
        found = _plainly(lesser, compared, measure, _both_p)
        sentences.append(f"Reliable for these faces, but not for faces in general: {found}.")
    if not reliable and faces < FEW_FACES:
        sentences.append(f"With {counted(faces, 'face')}, only a very consistent difference would show.")
    if followed := [test for test in tests if not test.planned and test.p_adjusted < alpha]:
        headline += "" if reliable else ", though single levels differ"
        sentences.append(f"Level by level: {_claims(followed, layout, measure)}.")
    for subset in list(compared.subsets)[1:]:
        if apart := [
            test for test in compared.contrasts(measure, subset) if test.planned and test.p_adjusted < alpha
        ]:
            sentences.append(f"On {subset} trials alone: {_plainly(apart, compared, measure)}.")
    return Finding(f"{topic}: {headline}.", " ".join([*sentences, *_untested(tests, layout)]))


def _untested(tests: Sequence[Contrast], layout: Layout) -> Iterator[str]:
    for note in dict.fromkeys(test.note for test in tests if not test.computed):
        names = listed(named(test, layout) for test in tests if test.note == note)
        yield f"Not tested: {names} ({note})."


def results_paragraph(compared: Compared, measure: Measure) -> str:
    first, means = measure.columns[0], []
    for row in compared.overall().dropna(subset=first.name).to_dict("records"):
        asides = ", ".join(one.aside.format(cell(row[one.name], one)) for one in measure.columns if one.aside)
        mean = f"{cell(row[first.name], first)} for {compared.layout.called(row['transform'])}"
        means.append(f"{mean} ({asides})" if asides else mean)
    partly = (
        "" if all(test.computed for test in compared.contrasts(measure)) else " where the trials allowed it"
    )
    opening = [f"{measure.means.format(partly=partly)} {listed(means, len(means))}."] if means else []
    return " ".join([*opening, *_contrasts(compared, measure)])


def _contrasts(compared: Compared, measure: Measure) -> Iterator[str]:
    alpha, layout, every = compared.alpha, compared.layout, compared.contrasts(measure)
    tests = [test for test in every if test.computed]
    if every and not tests:
        yield f"{measure.title} could not be compared between conditions ({every[0].note})."
        return
    for number, (kind, versus) in enumerate(dict.fromkeys((test.test, test.versus) for test in tests)):
        own = [test for test in tests if (test.test, test.versus) == (kind, versus)]
        adjusted = "adjusted " if measure.adjusted and number else ""
        opening = _filled(OPENINGS[kind][len(own) > 1], own[0], layout, adjusted=adjusted)
        if measure.adjusted and not number:
            opening = f"{_adjustment(compared)}, {opening}"
        parts = "; ".join(
            f"for {layout.called(test.transform)}, {_in_full(test, measure, alpha)}" for test in own
        )
        yield capitalised(
            f"{opening}: {parts}." if own[1:] else f"{opening} {_in_full(own[0], measure, alpha)}."
        )
    yield from _untested(every, layout)
    for subset in (subset for subset in compared.subsets if subset != ALL):
        asked = compared.contrasts(measure, subset)
        apart = [test for test in asked if test.computed]
        if len(apart) < len(asked):
            yield f"On {subset} trials, {len(apart)} of {len(asked)} contrasts could be tested."
        found = [test for test in apart if test.p_adjusted < alpha]
        for test in found:
            yield (
                f"On {subset} trials, the test of {named(test, layout)} was significant, "
                f"{_in_full(test, measure, alpha)}."
            )
        if apart and not found:
            yield f"On {subset} trials alone, no contrast was significant."


def method(compared: Compared, rules: Exclusions) -> Iterator[str]:
    limits = [
        f"at {word} {limit * 1000:,g} ms"
        for word, limit in [("least", rules.min_rt_s), ("most", rules.max_rt_s)]
        if limit
    ]
    factors = "condition, trial type" if compared.trials.kind.any() else "condition"
    factors += "" if compared.is_all_between else ", participant"
    for measure in (measure for measure in compared.measures if measure.method):
        yield measure.method.format(
            range=f" that took {listed(limits)}" if limits else "",
            factors=factors,
        )
    if not compared.layout.comparisons:
        return
    yield from _what_was_compared(compared)
    yield "All tests were two-sided t tests, with the variance clustered by both participant and face."
    yield CLUSTERING
    if compared.has_pairs:
        yield (
            "A trial with two faces belonged to the cluster of each, so the variance allowed for pairs that "
            "shared a face, and the faces gave at most two thirds of those degrees of freedom."
        )
    if stepped := [measure for measure in compared.measures if measure is not RT]:
        but = ", except for times" if len(stepped) < len(compared.measures) else ""
        yield f"No variance was taken to be less than one differing answer would make it{but}."
    if any(compared.between):
        yield (
            "Conditions that varied between participants were compared without participant effects, and the "
            "smallest group gave the number of participants for the degrees of freedom."
        )
    yield from _corrections(compared)


def _what_was_compared(compared: Compared) -> Iterator[str]:
    layout, kinds = compared.layout, {one.kind for one in compared.layout.comparisons}
    if Kind.MEAN in kinds:
        yield "The mean level was compared with 0, the veridical picture."
    for levels in dict.fromkeys(tuple(line.levels) for line in layout.lines):
        names = [layout.called(line.name) for line in layout.lines if tuple(line.levels) == levels]
        steps = listed(map(level_words, levels), len(levels))
        trend = f"trend in {'each of ' if names[1:] else ''}{listed(names)}"
        yield f"The {trend} was the linear contrast over the levels {steps}."
    if Kind.TREND_DIFFERENCE in kinds:
        yield "Trends were also compared with each other."
    if Kind.VIEWING in kinds:
        yield (
            f"Ways of viewing were compared with {layout.called(next(iter(layout.viewings)) or 'plain')} "
            "viewing, averaged over the conditions."
        )
    if versus := dict.fromkeys(one.versus for one in layout.comparisons if one.kind == Kind.DIFFERENCE):
        alike = ", each under its own way of viewing" if len(layout.viewings) > 1 and len(versus) > 1 else ""
        yield f"Conditions were compared with {listed(map(layout.called, versus), len(versus))}{alike}."


def _corrections(compared: Compared) -> Iterator[str]:
    planned, following = compared.families[True], compared.families[False]
    each = "For each measure, p values" if len(compared.measures) > 1 else "The p values"
    if planned > 1:
        exempt = ""
        if one := compared.prediction:
            name = NAMES[one.kind].format(
                name=compared.layout.called(one.name), versus=compared.layout.called(one.versus)
            )
            exempt = f", except for the predicted one ({name} in {uncapitalised(compared.measures[0].title)})"
        yield (
            f"{each} were Bonferroni-corrected for the {planned} {'planned ' if following else ''}contrasts"
            f"{exempt}; intervals are not corrected."
        )
    if following:
        corrected = f", with a Bonferroni correction for their {following} contrasts" if following > 1 else ""
        yield f"Tests of single levels followed up the trend{corrected}."
    if planned <= 1 < following:
        yield "Intervals are not corrected."
    if len(compared.subsets) > 1:
        yield (
            f"Match and mismatch trials were also analysed apart, with a correction for {2 * planned} "
            "contrasts."
        )
