"""Which trials were left out and which tests were run, in enough detail to repeat them."""

from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version

import pandas as pd

from carilab_analysis.cleaning.dataset import Dataset
from carilab_analysis.cleaning.exclusions import BY_DESIGN, are_checks, too_many_checks
from carilab_analysis.display import apa
from carilab_analysis.outcome import Outcome
from carilab_analysis.words import counted, listed, spoken
from carilab_protocols.record import FAMILIARITY, LEARNING


def analysis_paragraphs(outcome: Outcome) -> dict[str, str]:
    """By heading."""
    return paragraphs_on_tests(outcome, opening=list(_trial_exclusions(outcome.dataset)))


def paragraphs_on_tests(outcome: Outcome, opening: Sequence[str] = ()) -> dict[str, str]:
    """By heading. What holds for all sections is said once."""
    methods: dict[tuple[str, ...], list[str]] = {}
    for section in outcome.sections:
        if method := tuple(section.method()):
            methods.setdefault(method, []).append(section.title)
    common = [one for one in next(iter(methods), ()) if all(one in method for method in methods)]
    paragraphs = {"Analysis": " ".join([*opening, *common, _conventions(outcome)])}
    for method, titles in methods.items():
        if own := " ".join(one for one in method if one not in common):
            paragraphs[f"Analysis: {listed(titles)}"] = own
    return paragraphs


def rules_sentence(dataset: Dataset) -> str:
    """Empty if there is no rule. It does not claim that any rule dropped something."""
    rules = list(_rules(dataset))
    if rules[1:]:
        return f"The rules were to leave out: {'; '.join(rules)}."
    return f"The rule was to leave out {rules[0]}." if rules else ""


def _rules(dataset: Dataset) -> Iterator[str]:
    """A rule belongs in the method even if it dropped nothing, but not if it had nothing to act on."""
    rules, trials = dataset.settings.exclusions, dataset.trials
    assert trials is not None
    if rules.incomplete:
        yield "participants who did not finish"
    if rules.max_failed_checks is not None and are_checks(trials).any():
        yield f"participants who failed {too_many_checks(rules.max_failed_checks)}"
    if rules.unfamiliar and (trials["question"] == FAMILIARITY).any():
        yield "answers about unfamiliar faces"
    if rules.unlearnt and (trials["question"] == LEARNING).any():
        yield "answers about faces that had not been learnt"
    if rules.max_dropped_frames is not None and trials["dropped_frames"].notna().any():
        yield f"timed trials with more than {counted(rules.max_dropped_frames, 'dropped frame')}"
    for part in dataset.parts:
        where = f" in the part “{spoken(part.name)}”" if len(dataset.parts) > 1 else ""
        if part.rules.min_accuracy is not None:
            yield f"participants with an accuracy below {100 * part.rules.min_accuracy:g}%{where}"
        limits = [
            f"{word} than {1000 * limit:,g} ms"
            for word, limit in [("faster", part.rules.min_rt_s), ("slower", part.rules.max_rt_s)]
            if limit
        ]
        if limits and trials.loc[part.rows(trials), "rt_s"].notna().any():
            yield f"{'the times of ' if part.timed else ''}answers {' or '.join(limits)}{where}"


def _trial_exclusions(dataset: Dataset) -> Iterator[str]:
    if (trials := dataset.trials) is None:
        return
    if rules := rules_sentence(dataset):
        yield rules
    if dataset.planned and dataset.source == "participant":
        fixed = "exclusion rules" if rules else "analysis settings"
        yield f"The {fixed} were fixed before these data were collected."
    elif dataset.analysis_changed:
        yield "The analysis settings were changed after data collection had begun."
    about_faces = trials["part"].isin([part.name for part in dataset.parts if part.about_faces])
    own = trials["scored"] & about_faces & (trials["left_out"] == "") & ~trials["excluded"].isin(BY_DESIGN)
    if dropped := _tally(trials.loc[own, "excluded"]):
        yield f"Of {counted(own.sum(), 'trial')}, {_share(dropped, own.sum())} excluded, {_reasons(dropped)}."
    elif own.any():
        yield f"No {'further ' if (trials['left_out'] != '').any() else ''}trial was excluded."
    timed = (
        own
        & (trials["excluded"] == "")
        & trials["part"].isin([one.name for one in dataset.parts if one.timed])
    )
    if dropped := _tally(trials.loc[timed, "rt_excluded"]):
        yield (
            f"Of {counted(timed.sum(), 'speeded trial')}, {_share(dropped, timed.sum())} left out of the "
            f"reaction times alone, {_reasons(dropped)}."
        )


def _tally(reasons: pd.Series) -> dict[str, int]:
    return {str(why): rows for why, rows in reasons.value_counts(sort=False).items() if rows and why}


def _share(dropped: Mapping[str, int], trials: int) -> str:
    count = sum(dropped.values())
    return f"{count:,} ({apa.percent(count / trials, 1)}) {'was' if count == 1 else 'were'}"


def _reasons(dropped: Mapping[str, int]) -> str:
    if len(dropped) == 1:
        return f"for this reason: {next(iter(dropped))}"
    return "for these reasons: " + listed(
        (f"{why} ({rows:,})" for why, rows in dropped.items()), len(dropped)
    )


def _conventions(outcome: Outcome) -> str:
    return (
        f"The significance level was {apa.bare(outcome.alpha)}, and the analysis was "
        f"run with carilab {version('carilab')}."
    )
