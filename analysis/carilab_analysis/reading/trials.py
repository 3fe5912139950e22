"""A table of text as a table of trials: one spelling for each label, numbers as numbers, nothing guessed."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import get_args

import numpy as np
import pandas as pd

from carilab_analysis.diagnostics import Diagnostics
from carilab_analysis.reading.cells import Faults, constant, filled, label_key, present, recode, speller
from carilab_analysis.reading.labels import PAPER_NAMES, spell_faces, spell_participants
from carilab_analysis.reading.responses import NO_VALUE, YES_OR_NO, as_numbers
from carilab_protocols.errors import suggest
from carilab_protocols.files.ids import spelt_as
from carilab_protocols.record import (
    COLUMNS,
    FAMILIARITY,
    HUMOUR,
    LIKENESS,
    LOG_FORMAT,
    RECOGNITION,
    TRAINING_QUESTIONS,
    Status,
)
from carilab_protocols.tables import from_cell

REQUIRED = ("participant", "face", "question", "response")
TRIAL_COLUMNS = (*COLUMNS, "amended_to", "excluded", "rt_excluded")
"""An export has the last three."""
QUESTIONS = (FAMILIARITY, HUMOUR, LIKENESS, RECOGNITION, *TRAINING_QUESTIONS)
ONLY_OURS = ("part", "task", "group", "start", "trigger", "personal", "input", "lost_focus", "picture_cm")
"""Another program's columns of these names mean something else."""
WHOLE_NUMBERS = ("trial", "position", "dropped_frames", "remaining", "slot", "format_version")
MAX_LABEL = 200
OUR_REASONS = re.compile(
    r"participant (named in the exclusions|did not finish|had an accuracy below [\d.]+%)"
    r"|participant failed (an|more than [\d,]+) attention checks?"
    r"|(learning|practice|study) trial|not asked (about an unfamiliar face|or not answered)|no answer in time"
    r"|unfamiliar face|face not learnt|response not on offer|more than [\d,]+ dropped frames?"
    r"|(faster|slower) than [\d.e+]+ ms|wrong answer|first trial after an interruption"
    r"|page left during the trial"
)

_WORDS: dict[str, Mapping[str, str]] = {
    "status": {word: word for word in (*get_args(Status), "")},
    "source": {"participant": "participant", "pilot": "pilot", "simulated": "simulated", "": "participant"},
    "match": YES_OR_NO,
    "correct": YES_OR_NO,
    "resumed": YES_OR_NO,
    "personal": YES_OR_NO,
}


def clean(cell: str) -> str:
    return unicodedata.normalize("NFC", from_cell(cell.lstrip("\ufeff")))


def parse_trials(
    table: pd.DataFrame,
    faces: Sequence[str],
    options: Sequence[str],
    keep_personal: bool,
    diagnostics: Diagnostics,
    faults: Faults,
) -> pd.DataFrame:
    """`table`, which has `TRIAL_COLUMNS`, checked. `faces` and `options` are the study's, if known."""
    for name in set(TRIAL_COLUMNS) - {"time", "rt_s"}:
        table[name] = recode(table[name], clean)
    headers = (recode(table["face"], label_key) == "face") & (
        recode(table["question"], label_key) == "question"
    )
    diagnostics.skip("repeated header row", headers.sum())
    trials = table[~headers].reset_index(drop=True)
    for name in WHOLE_NUMBERS:
        trials[name] = numbers(trials, name, faults, whole=True)
    trials["rt_s"], trials["level"] = numbers(trials, "rt_s", faults), as_numbers(trials["level"])
    faults.check(
        trials, trials["format_version"] > LOG_FORMAT, "comes from a later carilab. Upgrade this one."
    )
    for name in ONLY_OURS:
        trials[name] = filled(trials[name], ~(trials["format_version"] > 1), "")
    trials["lost_focus"] = numbers(trials, "lost_focus", faults, whole=True)
    for name, words in _WORDS.items():
        trials[name] = _words(trials, name, words, faults)
    trials["excluded"] = recode(trials["excluded"], _reason)
    trials["rt_excluded"] = recode(
        trials["rt_excluded"], lambda why: why if OUR_REASONS.fullmatch(why) else ""
    )
    _set_own_words_apart(trials, keep_personal)
    _spell_labels(trials, faces, options, diagnostics, faults)
    return trials


def _set_own_words_apart(trials: pd.DataFrame, keep_personal: bool) -> None:
    """Move typed answers, and those about no face, to `answer`, where nothing takes them for a label.

    Personal ones go no further unless they are asked for, so no later step can print them.
    """
    personal = trials["personal"] == "yes"
    trials["own_words"] = personal | ((trials["face"] == "") & (trials["task"] != ""))
    kept = trials["own_words"] & (keep_personal | ~personal)
    trials["answer"] = filled(
        constant("", trials.index), kept, trials["response"]
    ).cat.remove_unused_categories()
    if trials["own_words"].any():
        trials["response"] = filled(
            trials["response"], trials["own_words"], ""
        ).cat.remove_unused_categories()
    if not keep_personal:
        # Each of these would tell which option was chosen.
        trials["position"] = trials["position"].mask(personal)
        trials["trigger"] = filled(trials["trigger"], personal, "")


def numbers(table: pd.DataFrame, name: str, faults: Faults, whole: bool = False) -> pd.Series:
    """A column as numbers of 0 or more. No value gives NaN."""
    values = as_numbers(table[name])
    good = (values >= 0) & (values == np.floor(values) if whole else True)
    blank = (
        table[name].cat.categories.astype(str).str.strip().isin(NO_VALUE)[table[name].cat.codes.to_numpy()]
    )
    kind = "whole number" if whole else "number"
    faults.check(
        table, pd.Series(~(good | blank)), lambda row: f"{name} is '{row[name]}', not a {kind} of 0 or more."
    )
    return pd.Series(np.where(good, values, np.nan), table.index, np.float32 if whole else float)


def _reason(excluded: str) -> str:
    """An export gives one of our reasons. A researcher's own may be private, and goes no further."""
    if OUR_REASONS.fullmatch(excluded):
        return excluded
    return "" if YES_OR_NO.get(excluded.casefold()) in ("no", "") else "marked as excluded in the file"


def _words(trials: pd.DataFrame, name: str, words: Mapping[str, str], faults: Faults) -> pd.Series:
    keys = recode(trials[name], label_key)
    allowed = sorted(set(words.values()) - {""})
    faults.check(
        trials, ~keys.isin(list(words)), lambda row: f"{name} is '{row[name]}'. {suggest(row[name], allowed)}"
    )
    return recode(keys, lambda key: words.get(key, ""))


def _spell_labels(
    trials: pd.DataFrame,
    faces: Sequence[str],
    options: Sequence[str],
    diagnostics: Diagnostics,
    faults: Faults,
) -> None:
    for name in (*REQUIRED, "shown", "other_face"):
        _check_text(trials, name, faults)
    trials["participant"] = spell_participants(trials, diagnostics)
    trials["face"] = spell_faces(trials, faces, diagnostics)
    trials["name_of"] = recode(trials["name_of"], spelt_as(tuple(faces)))
    known = (*faces, *present(trials["face"]))
    as_known, as_face = spelt_as(known), speller(known)
    trials["other_face"] = recode(
        trials["other_face"], lambda face: "" if face in NO_VALUE else as_face(as_known(face))
    )
    trials["question"] = recode(trials["question"], speller(QUESTIONS))
    for name in ("part", "task", "series", "viewing"):
        trials[name] = recode(trials[name], lambda cell: "" if cell in NO_VALUE else cell.lower())
    for name in [name for name in COLUMNS if name.endswith(("_sha256", "session"))]:
        trials[name] = recode(trials[name], str.lower)
    spell = speller(options or PAPER_NAMES)
    for response in trials["response"].value_counts().index.difference(NO_VALUE, sort=False):
        # The commonest spelling is met first, and so becomes the option's name.
        spell(response)
    trials["shown"] = recode(
        trials["shown"], lambda cell: "|".join(spell(part.strip()) for part in cell.split("|"))
    )
    trials["response"] = recode(trials["response"], lambda cell: cell if cell in NO_VALUE else spell(cell))


def _check_text(trials: pd.DataFrame, name: str, faults: Faults) -> None:
    def flaw(cell: str) -> str:
        if not cell and name in ("participant", "question"):
            return "is empty. Every row needs one."
        if "\ufffd" in cell:
            return "holds a damaged letter. Save the file as CSV in UTF-8."
        if re.search(r"[\x00-\x08\n-\x1f]", cell):
            return "holds a line break or a control character. Check the row's quotation marks."
        return f"is longer than {MAX_LABEL} letters." if name != "shown" and len(cell) > MAX_LABEL else ""

    faults.check(trials, recode(trials[name], flaw) != "", lambda row: f"{name} {flaw(row[name])}")
