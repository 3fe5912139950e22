"""JATOS's results as ordinary logs. It can be repeated, and one person's bad lines stop nobody else's."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

from carilab_experiment.materials import read_materials
from carilab_experiment.online.exports import Exports, read_exports
from carilab_experiment.online.history import History, read_history
from carilab_experiment.online.log_store import LogStore
from carilab_experiment.online.packing import pack_of
from carilab_experiment.online.playback import Playback
from carilab_experiment.store.locks import claim_online_data
from carilab_protocols.errors import CarilabError, refuse
from carilab_protocols.files.online import (
    Listed,
    Pack,
    is_online,
    read_id_list,
    read_packs,
    to_pay,
    write_id_list,
)
from carilab_protocols.files.versions import read_versions
from carilab_protocols.folder import StudyFolder
from carilab_protocols.progress import with_progress
from carilab_protocols.record import Source
from carilab_protocols.words import listed

MAX_FAULTS = 3


@dataclass(frozen=True)
class Imported:
    added: list[Path] = field(default_factory=list)
    extended: list[Path] = field(default_factory=list)
    already_here: list[Path] = field(default_factory=list)
    pilots: list[Path] = field(default_factory=list)
    """The logs of test runs, which are in none of the lists above."""
    unfinished: list[str] = field(default_factory=list)
    """The codes of those with a log who, as far as all imports show, have not answered everything."""
    repeats: list[Path] = field(default_factory=list)
    """Logs of answers that were given a second time. They are kept, and not analysed."""
    faults: dict[str, str] = field(default_factory=dict)
    """By participant, what did not fit. Their answers up to there are imported."""
    withdrawn: dict[str, list[int]] = field(default_factory=dict)
    """By participant who has withdrawn, the study results that these exports still have."""
    of_other_studies: list[str] = field(default_factory=list)
    """The codes of those whose archive was not packed from this folder."""
    other_lines: int = 0
    """Lines that are not carilab's."""
    to_pay: tuple[str, ...] = ()
    """The Prolific IDs of all who have finished, in this import or an earlier one."""


def import_results(folder: StudyFolder, paths: Sequence[Path]) -> Imported:
    if not paths:
        raise CarilabError("Name the results that you have exported from JATOS.")
    read_versions(folder)  # A mistyped study is refused before a long export is read.
    # A colleague's copy of the study has no note of the archive, and knows it by its hashes.
    packs = read_packs(folder) or [pack_of(read_materials(folder), "")]
    exports, names = read_exports(paths), listed(map(str, paths))
    if not exports.lines:
        raise CarilabError(
            f"{names}: no answers to a carilab study are there. In JATOS, open the study's Results, and "
            "export them as a JATOS Results Archive, or as Data only."
        )
    imported = import_exports(folder, exports, packs)
    if len(imported.of_other_studies) == len(exports.lines):
        raise CarilabError(
            f"{names}: these answers are of an archive that was not packed from {folder.root}. Check the "
            "names. If it was packed on another computer, take that one's data in with `carilab merge`."
        )
    return imported


def import_exports(folder: StudyFolder, exports: Exports, packs: Sequence[Pack]) -> Imported:
    with ExitStack() as held:
        claim_online_data(held, folder)
        job = _Import(folder, exports, packs)
        for code in with_progress(sorted(exports.lines), "Importing"):
            job.take(code, read_history(code, exports.lines[code]))
        if job.listed:
            write_id_list(folder, job.listed)
    return replace(job.imported, other_lines=exports.other_lines, to_pay=tuple(to_pay(job.listed)))


class _Import:
    def __init__(self, folder: StudyFolder, exports: Exports, packs: Sequence[Pack]) -> None:
        self._folder, self._exports, self._versions = folder, exports, read_versions(folder)
        sources: tuple[Source, ...] = ("participant", "pilot")
        self._stores = {source: LogStore(folder, source, self._versions) for source in sources}
        self._people = people = self._stores["participant"].people
        refuse("Nothing was imported, since these files may hide a participant:", people.unreadable.values())
        owners = {one: log.participant for log in people.logs for one in log.sessions}
        owners |= {note.session: note.participant for note in people.withdrawals}
        online = {session: code for session, code in owners.items() if is_online(code)}
        self._playback = Playback(packs, self._versions, online)
        self.listed = {
            code: one for code, one in read_id_list(folder).items() if code not in people.withdrawn_online
        }
        self.imported = Imported()

    def take(self, code: str, history: History) -> None:
        exports, imported = self._exports, self.imported
        results = (exports.results[code] | exports.results_of_prolific_id[history.prolific_id]) - {0}
        if code in self._people.withdrawn_online:
            imported.withdrawn[code] = sorted(results)
            return
        if history.starts and not any(map(self._playback.materials_of, history.starts)):
            imported.of_other_studies.append(code)
            return
        is_test = any(start.source == "pilot" for start in history.starts)
        source: Source = "pilot" if is_test or exports.results[code] & exports.test_runs else "participant"
        played = (self._playback.play(code, source, branch, history.faults) for branch in history.branches)
        goes = list(filter(None, played))
        if history.faults:
            imported.faults[code] = "; ".join(list(dict.fromkeys(history.faults))[:MAX_FAULTS])
        if source == "participant":
            for materials in (materials for go in goes for materials in go.materials):
                self._versions.keep(self._folder, materials.version)
            entry = self.listed.setdefault(code, Listed())
            entry.prolific_id = history.prolific_id or entry.prolific_id
            entry.finished |= any(go.finished for go in goes)
            entry.results |= results
        if goes:
            outcome, log, repeats = self._stores[source].store(code, goes)
            (imported.pilots if source == "pilot" else getattr(imported, outcome)).append(log)
            imported.repeats.extend(repeats)
            if source == "participant" and not self.listed[code].finished:
                imported.unfinished.append(code)
