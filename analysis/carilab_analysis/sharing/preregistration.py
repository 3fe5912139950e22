"""The plan of a study, in the words that its report will use.

Those words depend on the design as the trials show it, so they are taken from a rehearsal: a few simulated
participants, put through the analysis. None of their answers reaches the page.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from carilab_analysis.assignment import study_parts
from carilab_analysis.cleaning.dataset import Dataset
from carilab_analysis.cleaning.parts import Part
from carilab_analysis.comparisons.contrasts import Compared
from carilab_analysis.comparisons.layout import Kind
from carilab_analysis.comparisons.measures import RT
from carilab_analysis.display import apa
from carilab_analysis.display.table import Table
from carilab_analysis.loading import load_dataset
from carilab_analysis.outcome import Outcome, compute_outcome
from carilab_analysis.power import TARGET, parts_to_plan, power_table
from carilab_analysis.reading.cells import constant
from carilab_analysis.reading.inputs import find_inputs
from carilab_analysis.report.analysis_words import analysis_paragraphs
from carilab_analysis.report.methods import REFERENCES
from carilab_analysis.report.stimuli import read_stimuli
from carilab_analysis.report.stimuli_words import stimuli_paragraph
from carilab_analysis.sharing.pages import page
from carilab_analysis.sharing.registration import DOCUMENT, NOTE, SETTINGS, Registration, place, text_hash
from carilab_analysis.sharing.settings import shared_version
from carilab_analysis.sharing.stand_ins import StandIns
from carilab_analysis.statistics.shares import FACES_IN_GENERAL
from carilab_analysis.tasks import TASKS
from carilab_analysis.tasks.task import protocol_of
from carilab_analysis.words import capitalised, counted, heading, listed
from carilab_protocols.errors import CarilabError
from carilab_protocols.files import staged
from carilab_protocols.files.notes import write_note
from carilab_protocols.files.versions import Version
from carilab_protocols.folder import StudyFolder
from carilab_protocols.manifest import pictures_fingerprint, read_manifest
from carilab_protocols.plan import block_size, procedure
from carilab_protocols.schema.analysis import AnalysisSettings
from carilab_protocols.study import Study

POWER_SEED = 1
"""The one that `power` takes by default, so that both give the same numbers."""


@dataclass(frozen=True, eq=False)
class Preregistration:
    document: Path
    power: pd.DataFrame
    """As `power` gives it, for the study's own faces."""
    hashes: dict[str, str]
    """By the log's column that will have each."""
    warnings: list[str]


def rehearsal_size(study: Study) -> int:
    """Enough for every group of participants to come twice."""
    return max(8, *(2 * len(task.groups) for task in study.tasks.values()))


def write_preregistration(
    folder: StudyFolder,
    current: Version,
    rehearsal: Sequence[Path],
    participants: int | None,
    runs: int | None,
) -> Preregistration:
    study = current.study
    outcome = _rehearsed(folder, study, rehearsal)
    shared = shared_version(current, StandIns([study]), {}).study
    stimuli = read_stimuli(outcome.dataset)
    assert stimuli is not None
    design = {"Stimuli": stimuli_paragraph(shared, stimuli), "Procedure": " ".join(procedure(shared))}
    exclusions, tests = _analysis_words(outcome)
    powers = list(_powers(study, participants, runs))
    planned = {part.name for part, _ in powers}
    unplanned = listed(part.name for part in parts_to_plan(study, None, None) if part.name not in planned)
    hashes = {
        "protocol_sha256": current.hashes.protocol,
        "stimuli_sha256": pictures_fingerprint(read_manifest(folder.manifest)),
        "analysis_sha256": current.hashes.analysis,
    }
    # Finer than a second, or an answer given just before would pass for a later one.
    time, prose = (
        datetime.now(UTC).isoformat(timespec="milliseconds"),
        " ".join([*design.values(), *tests.values()]),
    )
    document = page(
        "preregistration.html",
        title=shared.title,
        day=time[:10],
        pilots=len(folder.logs("pilot")),
        design=design,
        participants=participants,
        block=block_size(study),
        predictions=list(_predictions(outcome)),
        exclusions=exclusions,
        timed=any(part.timed for part in outcome.dataset.parts),
        tests=tests,
        powers=[_power_table(*one) for one in powers],
        unplanned=unplanned,
        hashes=hashes,
        references=[reference for cited, reference in REFERENCES.items() if cited in prose],
        version=version("carilab"),
    )
    with staged(place(folder)) as draft:
        (draft / DOCUMENT).write_bytes(document.encode())
        (draft / SETTINGS).write_bytes(current.content)
        write_note(
            draft / NOTE, Registration(time, participants, hashes["stimuli_sha256"], text_hash(document))
        )
    table = pd.concat([power for _, power in powers] or [pd.DataFrame()], ignore_index=True)
    return Preregistration(
        place(folder) / DOCUMENT, table, hashes, list(_warnings(study, table, participants, unplanned))
    )


def _rehearsed(folder: StudyFolder, study: Study, logs: Sequence[Path]) -> Outcome:
    """With the study's rules of exclusion, which are stated but not applied."""
    inputs = find_inputs([folder.root, *logs])
    without_rules = study.model_copy(update={"analysis": AnalysisSettings()})
    loaded = load_dataset(replace(inputs, study=without_rules))
    assert loaded.trials is not None
    # With everybody left out, no sentence counts trials; and a rule about frames needs a screen to act on.
    trials = loaded.trials.assign(left_out=constant("as made up", loaded.trials.index), dropped_frames=0.0)
    outcome = compute_outcome(
        Dataset(inputs, loaded.source, study.analysis, loaded.diagnostics, study_parts(study), trials)
    )
    known = {question: names for one in outcome.sections for question, names in one.predictable.items()}
    for question, name in study.analysis.predictions.items():
        if name not in known.get(question, ()):
            raise CarilabError(
                f"{folder.settings}: [analysis.predictions] {question} = '{name}' would be put to no test. "
                f"Name {listed(known.get(question, ()), last='or') or 'another question'}, or remove it."
            )
    return outcome


def _analysis_words(outcome: Outcome) -> tuple[str, dict[str, str]]:
    """The report's paragraphs on the analysis, with the sentences on exclusions set apart."""
    without_trials = replace(outcome.dataset, trials=None)
    (closing,) = analysis_paragraphs(Outcome(without_trials, [])).values()
    (rules,) = analysis_paragraphs(Outcome(outcome.dataset, [])).values()
    return rules.removesuffix(closing).strip(), analysis_paragraphs(Outcome(without_trials, outcome.sections))


def _predictions(outcome: Outcome) -> Iterator[str]:
    for question in outcome.questions:
        if not (name := question.predicted):
            continue
        if isinstance(question, Compared) and (comparison := question.prediction):
            measure = question.measures[0]
            versus, title = comparison.versus, measure.title[0].lower() + measure.title[1:]
            if comparison.kind == Kind.MEAN:
                claim = "will have a mean level other than 0"
            elif measure is RT:
                claim = f"will be faster than {versus}"
            else:
                claim = f"will differ from {versus} in {title}"
        else:
            claim = "will be chosen most often, and more often than by chance"
        yield f"{heading(question.name)}: {name} {claim}."


def _powers(study: Study, participants: int | None, runs: int | None) -> Iterator[tuple[Part, pd.DataFrame]]:
    """For each part with an assumed effect, as `carilab power` finds it with the part's own faces."""
    for part in parts_to_plan(study, None, None):
        task = TASKS[part.task]
        if any(effect.size for effect in task.effects(part)):
            sizes = task.PARTICIPANTS if participants is None else [participants]
            faces = [len(protocol_of(part).faces)]
            yield part, power_table(part, sizes, faces, task.RUNS if runs is None else runs, POWER_SEED)


def _power_table(part: Part, power: pd.DataFrame) -> Table:
    protocol, sizes = protocol_of(part), sorted(set(power["participants"]))
    rows = [["Effect assumed", "Test", *(f"N = {size:,}" for size in sizes)]]
    for (effect, test), own in power.groupby(["effect", "test"], sort=False):
        numbers = own[["power", "ci_low", "ci_high"]].map(lambda share: apa.number(share).removeprefix("0"))
        cells = [
            f"{share} [{low},\N{NO-BREAK SPACE}{high}]"
            for share, low, high in numbers.itertuples(index=False)
        ]
        rows.append([effect, capitalised(test.replace("_", " ")), *cells])
    assumed = {key: getattr(protocol.simulation, key) for key in ("mean", *TASKS[part.task].SPREADS)}
    values = listed(f"{key} = {value:g}" for key, value in assumed.items() if value is not None)
    return Table(
        f"{heading(part.name)}, with {counted(len(protocol.faces), 'face')}",
        rows,
        [f"From {power['runs'].iloc[0]:,} studies each, drawn from the study's [simulation], with {values}."],
    )


def _warnings(study: Study, power: pd.DataFrame, participants: int | None, unplanned: str) -> Iterator[str]:
    if not study.analysis.predictions:
        yield "The study predicts nothing. Name any prediction under [analysis.predictions] in study.toml."
    if unplanned:
        yield f"No power is given for {unplanned}. Put the effect that you expect under [simulation]."
    if participants is None:
        yield "No sample size is fixed. Give yours with --participants."
    elif len(power) and (least := power.loc[power["test"] == FACES_IN_GENERAL, "power"].min()) < TARGET:
        yield (
            f"The power for faces in general is as low as {least:.2f}. `carilab power` shows how many faces "
            f"and participants would give {TARGET:.2f}."
        )
