"""From what the user names, a study or files, to the answers that are to be analysed."""

from copy import deepcopy
from pathlib import Path

import pandas as pd

from carilab_analysis.assignment import assign_parts, part_of_counts, read_answers, refuse_mixed_experiments
from carilab_analysis.cleaning.dataset import Dataset, included_rows
from carilab_analysis.cleaning.exclusions import (
    exclude_participants,
    exclude_trials,
    find_unfinished,
    find_unlearnt,
)
from carilab_analysis.cleaning.pooling import (
    drop_copies,
    drop_withdrawn,
    keep_source,
    warn_of_shared_places,
    warn_of_stray_faces,
)
from carilab_analysis.cleaning.versions import check_versions, keep_latest_pilots, note_amendments
from carilab_analysis.diagnostics import Diagnostics
from carilab_analysis.reading.cells import Faults, filled, present, recode
from carilab_analysis.reading.counts import count_source, gather_counts
from carilab_analysis.reading.files import read_files
from carilab_analysis.reading.inputs import Inputs
from carilab_analysis.reading.study_logs import read_study_logs
from carilab_analysis.reading.trials import parse_trials
from carilab_analysis.words import counted, listed
from carilab_protocols.errors import CarilabError
from carilab_protocols.files.participants import Participants
from carilab_protocols.schema.analysis import AnalysisSettings


def load_dataset(inputs: Inputs, pool_versions: bool = False) -> Dataset:
    diagnostics, people = deepcopy(inputs.diagnostics), None
    if inputs.folder and inputs.own_logs:
        content, people = read_study_logs(inputs.folder, inputs.own_logs, inputs.versions, diagnostics)
    else:
        content = read_files(inputs.files, inputs.mapping, diagnostics, inputs.searched)
    if not len(content):
        raise _no_answers(inputs, diagnostics)
    if not isinstance(content, list):
        return _from_trials(inputs, content, people, pool_versions, diagnostics)
    part, source = part_of_counts(inputs), count_source(content)
    if inputs.source not in (None, source):
        raise CarilabError(
            f"These counts are not marked as {inputs.source}. Say so in a column called source."
        )
    counts = gather_counts(content, part.options, diagnostics)
    return Dataset(inputs, source, inputs.settings or AnalysisSettings(), diagnostics, [part], counts=counts)


def _no_answers(inputs: Inputs, diagnostics: Diagnostics) -> CarilabError:
    skipped = "; ".join(f"{reason} ({rows:,})" for reason, rows in diagnostics.skipped.items())
    left_out = f" Rows left out: {skipped}." if skipped else ""
    return CarilabError(f"There are no answers in {listed(inputs.files, 3)}.{left_out}")


def _from_trials(
    inputs: Inputs,
    table: pd.DataFrame,
    people: Participants | None,
    pool_versions: bool,
    diagnostics: Diagnostics,
) -> Dataset:
    targets = inputs.study.faces.targets if inputs.study else ()
    practice = inputs.study.faces.practice if inputs.study else ()
    faults = Faults()
    trials = parse_trials(
        table, (*targets, *practice), inputs.conditions, inputs.keep_personal, diagnostics, faults
    )
    parts = assign_parts(trials, inputs)
    read_answers(trials, parts, inputs, diagnostics, faults)
    faults.refuse(remedy="Correct them in a copy of the file, or restore the original.")
    folder = recode(trials["file"], lambda file: "/".join(Path(file).parts[-3:-1]))
    for source in ("pilot", "simulated"):
        # A real log that was moved into data/pilot is meant to be left out of the real results.
        moved = (folder == f"data/{source}") & (trials["source"] == "participant")
        trials["source"] = filled(trials["source"], moved, source)
    trials = drop_withdrawn(trials, inputs.withdrawn, diagnostics)
    if not len(trials):
        raise _no_answers(inputs, diagnostics)
    trials, source = keep_source(trials, inputs.source, diagnostics)
    trials = drop_copies(trials, diagnostics)
    if source == "pilot" and not pool_versions:
        trials = keep_latest_pilots(trials, diagnostics)
    refuse_mixed_experiments(trials, parts)
    met = present(trials.loc[trials["scored"], "part"])
    parts = [part for part in parts if part.name in met or (part.protocol and (inputs.own_logs or not met))]
    if not parts:
        raise CarilabError(f"There are no answers to any task in {listed(inputs.files, 3)}.")
    settings = inputs.settings or AnalysisSettings()
    trials = note_amendments(trials, inputs.versions)
    gaps = [log.participant for log in people.logs if log.has_gaps] if people else []
    trials["unfinished"] = find_unfinished(trials, gaps)
    trials["unlearnt"] = find_unlearnt(trials, inputs.study)
    trials = exclude_participants(trials, settings.exclusions, parts, source == "participant", diagnostics)
    kept = included_rows(trials)
    if not len(kept):
        reasons = listed(present(trials["excluded"]))
        raise CarilabError(f"The exclusions leave nobody ({reasons}). Check [analysis.exclusions].")
    check_versions(kept, people, pool_versions, diagnostics)
    warn_of_shared_places(kept, diagnostics)
    warn_of_stray_faces(kept, targets, diagnostics)
    trials = exclude_trials(trials, settings.exclusions, parts, diagnostics)
    dataset = Dataset(inputs, source, settings, diagnostics, parts, trials)
    _warn_of_changes(dataset)
    return dataset


def _warn_of_changes(dataset: Dataset) -> None:
    if dataset.amendments or dataset.logged("amended_to"):
        dataset.diagnostics.warn(
            "The study was amended while it ran, and its versions are analysed together. "
            "A paper should say so."
        )
    if people := dataset.analysis_changed:
        dataset.diagnostics.warn(
            "[analysis] in study.toml was changed after data were collected from "
            f"{counted(len(people), 'participant')}. A paper should say what was changed, and why."
        )
    if dataset.study and dataset.logged("protocol_sha256") and not dataset.protocol:
        dataset.diagnostics.warn(
            "study.toml is not the protocol under which all these answers were given, so the methods "
            "paragraph leaves out the procedure."
        )
