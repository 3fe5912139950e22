"""JATOS's exports of results, as each person's lines. Every line says whose it is, so all read alike."""

import json
import re
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from carilab_protocols.errors import CarilabError
from carilab_protocols.files import decoded, read_bytes
from carilab_protocols.files.online import ONLINE_CODE

LINE_FORMAT = 1
MAX_MEGABYTES = 2000
OPENING = re.compile(rf'\{{"carilab":([0-9]{{1,4}}),"who":"({ONLINE_CODE})","result":([0-9]{{1,18}}),')
RESULT_IN_PATH = re.compile(r"study_result_([0-9]{1,18})/")
UPLOAD = re.compile(r"comp[-_]result_[0-9]+/files/")
METADATA = "metadata.json"


@dataclass
class Exports:
    lines: defaultdict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """By participant's code, each line once, without its opening."""
    results: defaultdict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    """By participant's code, the study results that hold their lines."""
    results_of_prolific_id: defaultdict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    test_runs: set[int] = field(default_factory=set)
    """The results that the researcher started from JATOS's own pages."""
    other_lines: int = 0

    def take(self, text: str, result: int | None = None) -> None:
        """`result` is the one that JATOS has filed the text under. A line can claim any."""
        for line in filter(None, map(str.strip, text.splitlines())):
            opening = OPENING.match(line)
            if opening and int(opening[1]) == LINE_FORMAT:
                self.lines[opening[2]].add("{" + line[opening.end() :])
                self.results[opening[2]].add(result or int(opening[3]))
            else:
                self.other_lines += 1

    def take_metadata(self, text: str, origin: Path) -> None:
        try:
            for run in (run for study in json.loads(text)["data"] for run in study["studyResults"]):
                if run["workerType"] == "Jatos":
                    self.test_runs.add(int(run["id"]))
                elif prolific_id := (run.get("urlQueryParameters") or {}).get("PROLIFIC_PID"):
                    self.results_of_prolific_id[prolific_id.strip().lower()].add(int(run["id"]))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise CarilabError(
                f"{origin}: its {METADATA} is not JATOS's. Export the results again."
            ) from error


def read_exports(paths: Sequence[Path]) -> Exports:
    """Each path is a results archive, the folder that it unpacks to, or a plain-text export."""
    exports = Exports()
    for path in paths:
        for name, content in _files(path):
            if name.endswith(METADATA):
                exports.take_metadata(decoded(content, path), path)
            else:
                result = RESULT_IN_PATH.search(name)
                exports.take(_text(content), int(result[1]) if result else None)
    return exports


def _text(content: bytes) -> str:
    # The player's lines are ASCII. Whatever else a participant has sent must not make a file unreadable.
    is_utf_16 = content.startswith((b"\xff\xfe", b"\xfe\xff"))
    return content.decode("utf-16" if is_utf_16 else "utf-8-sig", "replace")


def _is_wanted(name: str) -> bool:
    """Not what a participant has uploaded, which JATOS puts under files/."""
    return name.rpartition("/")[2] in (METADATA, "data.txt") and not UPLOAD.search(name)


def _files(path: Path) -> Iterator[tuple[str, bytes]]:
    if path.is_dir():
        names = (file.relative_to(path).as_posix() for file in sorted(path.rglob("*.*")))
        yield from ((name, read_bytes(path / name, MAX_MEGABYTES)) for name in names if _is_wanted(name))
    elif path.is_file() and (zipfile.is_zipfile(path) or path.suffix.lower() in (".zip", ".jrzip")):
        yield from _members(path)
    else:
        yield "", read_bytes(path, MAX_MEGABYTES)


def _members(path: Path) -> Iterator[tuple[str, bytes]]:
    try:
        with zipfile.ZipFile(path) as archive:
            if any(name.endswith(".jas") for name in archive.namelist()):
                raise CarilabError(
                    f"{path}: is a study, not its results. In JATOS, choose Results, then Export Results."
                )
            members = [member for member in archive.infolist() if _is_wanted(member.filename)]
            if sum(member.file_size for member in members) > MAX_MEGABYTES * 1e6:
                raise CarilabError(
                    f"{path}: unpacks to more than the limit of {MAX_MEGABYTES} MB. Export it in parts."
                )
            yield from ((member.filename, archive.read(member)) for member in members)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise CarilabError(f"{path}: is damaged, cut short or has a password. Export it again.") from error
