"""Which of a person's goes is their log, and where the others are kept. No stored answer is replaced."""

from collections import defaultdict
from pathlib import Path
from typing import Literal

from carilab_experiment.online.playback import Played, Rows
from carilab_experiment.store.writer import replace_log
from carilab_protocols.files.ids import log_stem, named_in
from carilab_protocols.files.log import Log, log_text, read_log
from carilab_protocols.files.notes import Receipt
from carilab_protocols.files.participants import read_participants
from carilab_protocols.files.versions import Versions
from carilab_protocols.folder import StudyFolder
from carilab_protocols.record import Source

Outcome = Literal["added", "extended", "already_here"]


def _rows(log: Log | None) -> Rows:
    if log is None:
        return frozenset()
    columns = log.column("question"), log.whole_numbers("trial"), log.column("session")
    return frozenset(zip(*columns, strict=True))


class LogStore:
    """The logs of one source."""

    def __init__(self, folder: StudyFolder, source: Source, versions: Versions) -> None:
        self._folder, self._source = folder, source
        self.people = read_participants(folder, source, versions)
        self._logs = {log.participant: log for log in self.people.logs}
        self._repeats: defaultdict[str, list[Path]] = defaultdict(list)
        for path in folder.repeats.glob("*.csv"):
            self._repeats[named_in(path)[0]].append(path)

    def store(self, code: str, goes: list[Played]) -> tuple[Outcome, Path, list[Path]]:
        """What became of their log, where it is, and the files with their other answers.

        The first go counts, since in a later one the faces are no longer new. If they have a log already,
        the go that it is of counts.
        """
        here = self._logs.get(code)
        known = _rows(here.read() if here else None)
        first = here.sessions[0] if here else min(goes, key=lambda go: go.began).first_session
        own = [go for go in goes if go.first_session == first]
        best = max(own, key=lambda go: (go.finished, len(go.rows), go.records[-1].time), default=None)
        path = here.path if here else self._folder.data(self._source) / f"{log_stem(code, first)}.csv"
        # A log that went on differently gives way only if its answers stay, among the repeats.
        if best is None or best.rows <= known or not any(known <= go.rows for go in own):
            return "already_here", path, self._keep_others(code, goes, known)
        others = self._keep_others(code, goes, best.rows)
        self._write_log(path, code, best)
        return "extended" if here else "added", path, others

    def _write_log(self, path: Path, code: str, go: Played) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_log(path, log_text(go.records).encode())
        if self._source == "participant":
            settings_sha256 = go.materials[0].version.hashes.stimuli
            receipt = Receipt(code, go.first_session, len(go.records), settings_sha256)
            receipt.write(self._folder, self.people.receipts.get(go.first_session))

    def _keep_others(self, code: str, goes: list[Played], counted: Rows) -> list[Path]:
        if self._source != "participant":
            return []
        kept = {path: _rows(read_log(path)) for path in self._repeats[code]}
        for go in goes:
            if not any(go.rows <= rows for rows in (counted, *kept.values())):
                path = self._folder.repeats / f"{log_stem(code, go.records[-1].session)}.csv"
                path.parent.mkdir(parents=True, exist_ok=True)
                replace_log(path, log_text(go.records).encode())
                kept[path] = go.rows
        outgrown = [path for path, rows in kept.items() if any(rows < more for more in kept.values())]
        for path in outgrown:
            path.unlink()
        return sorted(set(kept) - set(outgrown))
