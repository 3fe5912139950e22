"""Which trials enter the results. Each that does not is marked with the first reason that applies."""

from collections.abc import Sequence

import pandas as pd

from carilab_analysis.cleaning.parts import Part
from carilab_analysis.diagnostics import Diagnostics
from carilab_analysis.reading.cells import constant, filled, present, speller
from carilab_analysis.reading.labels import is_ours
from carilab_analysis.reading.trials import clean
from carilab_analysis.words import counted, listed
from carilab_protocols.errors import suggest
from carilab_protocols.files.ids import spelt_as
from carilab_protocols.learning import unlearnt
from carilab_protocols.record import FAMILIARITY, LEARNING, TRAINING_QUESTIONS
from carilab_protocols.schema.analysis import Exclusions
from carilab_protocols.study import Study

NAMED = "participant named in the exclusions"
STRAY = "response not on offer"
UNLEARNT = "face not learnt"
UNASKED = ("not asked about an unfamiliar face", "not asked or not answered")
BY_DESIGN = (*(f"{question} trial" for question in TRAINING_QUESTIONS), *UNASKED)
"""The reasons for which a row was never meant to count."""


def reason_words(reason: str) -> str:
    """A reason of exclusions.csv, for a reader who has not seen study.toml."""
    return "participant excluded by the researcher" if reason == NAMED else reason


def _mark(trials: pd.DataFrame, rows: pd.Series, reason: str, column: str = "excluded") -> None:
    trials[column] = filled(
        trials[column], rows & (trials[column] == "") & (trials["excluded"] == ""), reason
    )


def named_participants(trials: pd.DataFrame, rules: Exclusions) -> dict[str, str]:
    """The reason for each participant excluded by name, under the ID as the logs spell it."""
    if not rules.participants:
        return {}
    alike = spelt_as(tuple(present(trials["participant"])))
    as_typed = speller(present(trials.loc[~is_ours(trials), "participant"]))
    ours = set(present(trials.loc[is_ours(trials), "participant"]))
    named = {alike(clean(name)): reason for name, reason in rules.participants.items()}
    return {name if name in ours else as_typed(name): reason for name, reason in named.items()}


def find_unfinished(trials: pd.DataFrame, with_gaps: Sequence[str]) -> pd.Series:
    """The rows of those who stopped, and of those from whose logs rows are missing."""
    stopped = trials.groupby("participant", observed=True)["remaining"].transform("min") > 0
    return stopped | trials["participant"].isin(with_gaps)


def find_unlearnt(trials: pd.DataFrame, study: Study | None) -> pd.Series:
    """The task's rows about a face that its participant failed to learn.

    Without the study the criterion is unknown, and only a wrong last answer shows a failure.
    """
    learning, pairs = trials["question"] == LEARNING, _pairs(trials)
    order = trials.loc[learning, "trial"].sort_values(kind="stable").index
    answers = zip(pairs[order].tolist(), (trials["correct"] == "yes")[order].tolist(), strict=True)
    failed = unlearnt(answers, study.session.learning_criterion if study else 1)
    return ~learning & pairs.isin(list(failed))


def are_checks(trials: pd.DataFrame) -> pd.Series:
    """An attention check has a right answer, and is about no face."""
    return (trials["face"] == "") & (trials["correct"] != "")


def checks_failed(trials: pd.DataFrame) -> pd.Series:
    """For each row, how many attention checks its participant failed."""
    failed = are_checks(trials) & (trials["correct"] == "no")
    return failed.groupby(trials["participant"], observed=True).transform("sum")


def exclude_participants(
    trials: pd.DataFrame, rules: Exclusions, parts: Sequence[Part], real: bool, diagnostics: Diagnostics
) -> pd.DataFrame:
    """Adds `unfamiliar`; `left_out`, with the grounds; and `set_aside`, for the rows excluded so far."""
    trials = trials.assign(unfamiliar=_unfamiliar(trials), left_out=constant("", trials.index))
    people = trials["participant"]

    def leave_out(rows: pd.Series, reason: str, grounds: str) -> None:
        trials["left_out"] = filled(trials["left_out"], rows & (trials["left_out"] == ""), grounds)
        _mark(trials, rows, reason)

    leave_out(
        ~people.isin(present(people[trials["excluded"].isin(["", STRAY])])), "", "as marked in the files"
    )
    named = named_participants(trials, rules)
    for name in sorted(set(named) - set(present(people))) if real else ():
        diagnostics.warn(
            f"[analysis.exclusions] names '{name}', who is not in the data. {suggest(name, present(people))}",
            shared="[analysis.exclusions] names somebody who is not in the data.",
        )
    leave_out(people.isin(list(named)), NAMED, "by the researcher")
    if rules.incomplete:
        leave_out(trials["unfinished"], "participant did not finish", "for not finishing")
    if rules.max_failed_checks is not None:
        checks = too_many_checks(rules.max_failed_checks)
        leave_out(
            checks_failed(trials) > rules.max_failed_checks,
            f"participant failed {checks}",
            f"for failing {checks}",
        )
    for part in parts:
        if (least := part.rules.min_accuracy) is not None:
            scored = part.rows(trials) & (trials["status"] != "not_asked")
            scored &= ~(trials["unfamiliar"] & rules.unfamiliar) & ~(trials["unlearnt"] & rules.unlearnt)
            right = (trials["correct"] == "yes").astype(float).where(scored)
            low = f"an accuracy below {least * 100:g}%"
            leave_out(
                right.groupby(people, observed=True).transform("mean") < least,
                f"participant had {low}",
                f"for {low}",
            )
    trials["set_aside"] = trials["excluded"] != ""
    _warn_of(trials, trials["unfinished"], "did not finish", "Their answers count.", diagnostics)
    if rules.max_failed_checks is None and (trials["face"] == "").any():
        remedy = "Their answers count. To leave them out, set max_failed_checks under [analysis.exclusions]."
        _warn_of(trials, checks_failed(trials) > 0, "failed an attention check", remedy, diagnostics)
    return trials


def too_many_checks(most: int) -> str:
    return f"more than {counted(most, 'attention check')}" if most else "an attention check"


def _warn_of(trials: pd.DataFrame, rows: pd.Series, what: str, upshot: str, diagnostics: Diagnostics) -> None:
    if kept := present(trials.loc[rows & (trials["excluded"] == ""), "participant"]):
        opening = f"{counted(len(kept), 'participant')} {what}"
        diagnostics.warn(f"{opening} ({listed(kept)}). {upshot}", shared=f"{opening}. {upshot}")


def exclude_trials(
    trials: pd.DataFrame, rules: Exclusions, parts: Sequence[Part], diagnostics: Diagnostics
) -> pd.DataFrame:
    """Fill `excluded`, and `rt_excluded`: why a trial counts for accuracy but not for reaction time."""
    trials = trials.copy(deep=False)
    timed = trials["scored"] & trials["part"].isin([part.name for part in parts if part.timed])
    for question in TRAINING_QUESTIONS:
        _mark(trials, trials["question"] == question, f"{question} trial")
    _exclude_unlearnt(trials, rules, diagnostics)
    unfamiliar, unasked = trials["unfamiliar"], trials["status"] == "not_asked"
    _mark(trials, unasked & unfamiliar, UNASKED[0])
    _mark(trials, unasked, UNASKED[1])
    _mark(trials, ~timed & (trials["status"] == "timeout"), "no answer in time")
    if rules.unfamiliar:
        _mark(trials, trials["scored"] & unfamiliar, "unfamiliar face")
    if rules.max_dropped_frames is not None:
        dropped = trials["scored"] & (trials["dropped_frames"] > rules.max_dropped_frames)
        _mark(trials, dropped, f"more than {counted(rules.max_dropped_frames, 'dropped frame')}")
    trials["rt_excluded"] = filled(trials["rt_excluded"], trials["excluded"] != "", "")
    timed &= trials["rt_s"].notna().any()
    _mark(trials, timed & (trials["status"] == "timeout"), "no answer in time", "rt_excluded")
    _mark(trials, timed & (trials["correct"] == "no"), "wrong answer", "rt_excluded")
    _mark(trials, timed & (trials["resumed"] == "yes"), "first trial after an interruption", "rt_excluded")
    _mark(trials, timed & (trials["lost_focus"] > 0), "page left during the trial", "rt_excluded")
    for part in parts:
        least, most = part.rules.min_rt_s, part.rules.max_rt_s
        rows, column = part.rows(trials), "rt_excluded" if part.timed else "excluded"
        if least is not None:
            _mark(trials, rows & (trials["rt_s"] < least), f"faster than {least * 1000:g} ms", column)
        if most is not None:
            _mark(trials, rows & (trials["rt_s"] > most), f"slower than {most * 1000:g} ms", column)
    return trials


def _exclude_unlearnt(trials: pd.DataFrame, rules: Exclusions, diagnostics: Diagnostics) -> None:
    if cases := len(failed := unlearnt_cases(trials)):
        people = present(failed["participant"])
        opening = counted(len(people), "participant")
        rest = f"failed to learn {counted(cases, 'face')} in all. Their answers about those " + (
            "were left out."
            if rules.unlearnt
            else "count. To leave them out, set unlearnt = true under [analysis.exclusions]."
        )
        diagnostics.warn(f"{opening} ({listed(people)}) {rest}", shared=f"{opening} {rest}")
    if rules.unlearnt:
        _mark(trials, trials["unlearnt"], UNLEARNT)


def unlearnt_cases(trials: pd.DataFrame) -> pd.DataFrame:
    """Each participant who is not excluded, with each face that they were asked about and had not learnt."""
    rows = trials["unlearnt"] & (trials["left_out"] == "")
    return trials.loc[rows, ["participant", "face"]].drop_duplicates()


def _pairs(trials: pd.DataFrame) -> pd.Series:
    """A number for each pair of participant and face."""
    people, faces = trials["participant"].cat, trials["face"].cat
    return people.codes.astype("int64") * len(faces.categories) + faces.codes


def _unfamiliar(trials: pd.DataFrame) -> pd.Series:
    """The rows about a face that their participant said they did not know."""
    pair = _pairs(trials)
    return pair.isin(pair[(trials["question"] == FAMILIARITY) & (trials["response"] == "no")])


def exclusions_table(trials: pd.DataFrame | None, diagnostics: Diagnostics) -> pd.DataFrame:
    """For each reason, how many rows and participants it left out of `everything` or `reaction time`."""
    rows: list[tuple[object, ...]] = [
        (reason, "everything", count, None) for reason, count in diagnostics.skipped.items()
    ]
    if trials is not None:
        for column, scope in [("excluded", "everything"), ("rt_excluded", "reaction time")]:
            people = trials.groupby(column, observed=True)["participant"].agg(["size", "nunique"])
            rows += [(reason, scope, *numbers) for reason, *numbers in people.itertuples() if reason]
    return pd.DataFrame(rows, columns=["reason", "left_out_of", "rows", "participants"]).astype(
        {"participants": "Int64"}
    )
