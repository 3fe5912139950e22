"""What a study keeps about its life online: the archives that were packed, and whose code is whose."""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path

from carilab_protocols.files.notes import read_note, write_note
from carilab_protocols.files.writing import write_atomically
from carilab_protocols.folder import StudyFolder
from carilab_protocols.tables import csv_text, read_rows

ONLINE_CODE = "web-[0-9a-f]{12}"
LIST_COLUMNS = ("participant", "prolific_id", "finished", "jatos_results")


def is_online(participant: str) -> bool:
    return bool(re.fullmatch(ONLINE_CODE, participant))


def short_hash(*words: object) -> str:
    """The same as `shortHash` in the browser."""
    return hashlib.sha256(" ".join(map(str, words)).encode()).hexdigest()[:12]


def code_of(study_uuid: str, prolific_id: str) -> str:
    """A Prolific ID is the same in every study. This is not."""
    return f"web-{short_hash(study_uuid, prolific_id)}"


@dataclass(frozen=True)
class Pack:
    """An archive that was written. Answers name it, and are replayed under its version of the study."""

    uuid: str
    """By which JATOS knows the study. Amendments keep it."""
    protocol_sha256: str
    settings_sha256: str
    pictures_sha256: str
    analysis_sha256: str
    slots: tuple[int, ...]
    """Those that have a script in the archive."""
    time: str

    @property
    def version(self) -> str:
        return short_hash(
            self.protocol_sha256, self.settings_sha256, self.pictures_sha256, self.analysis_sha256
        )

    def write(self, folder: StudyFolder) -> Path:
        path = folder.online / f"pack_{short_hash(self.uuid, self.version, *self.slots)}.json"
        return path if path.exists() else write_note(path, self)


def read_packs(folder: StudyFolder) -> list[Pack]:
    """The oldest first."""
    packs = (read_note(path, Pack) for path in folder.online.glob("pack_*.json"))
    return sorted(packs, key=lambda pack: pack.time)


@dataclass
class Listed:
    """What links a code to a person, and to the server. None of it enters a log."""

    prolific_id: str = ""
    finished: bool = False
    results: set[int] = field(default_factory=set)
    """The IDs of their study results in JATOS."""


def read_id_list(folder: StudyFolder) -> dict[str, Listed]:
    """By participant's code."""
    if not folder.id_list.exists():
        return {}
    return {
        row["participant"]: Listed(
            row.get("prolific_id", ""),
            row.get("finished", "").lower() == "yes",
            set(map(int, re.findall(r"[0-9]{1,18}", row.get("jatos_results", "")))),
        )
        for _, row in read_rows(folder.id_list, LIST_COLUMNS)
        if row.get("participant")
    }


def to_pay(listed: dict[str, Listed]) -> list[str]:
    return sorted({one.prolific_id for one in listed.values() if one.finished and one.prolific_id})


def write_id_list(folder: StudyFolder, listed: dict[str, Listed]) -> None:
    """Also the list for payment, which follows from it."""
    rows = [
        (code, one.prolific_id, "yes" if one.finished else "no", " ".join(map(str, sorted(one.results))))
        for code, one in sorted(listed.items())
    ]
    # A study is often kept under Git, whose history cannot be withdrawn from.
    write_atomically(folder.private / ".gitignore", "*\n")
    write_atomically(folder.id_list, csv_text([LIST_COLUMNS, *rows]))
    write_atomically(folder.payment_list, "".join(f"{one}\n" for one in to_pay(listed)))
