"""What stands in for participants' codes and for the photographed people's names, in a label or a text."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import PureWindowsPath

from carilab_protocols.files.ids import plain_id, spelt_as
from carilab_protocols.schema.stimuli import EMBEDDED
from carilab_protocols.study import Study

A_PARTICIPANT = "[a participant]"
NOBODY = {"test", "pilot"}
"""Usual codes of pilots, and too common as words to be taken out."""
PATH = re.compile(r"(?<![\w:/.<])(?:[A-Za-z]:[\\/]|\\\\|~/|/(?=[^\s/]+/))\S*[^\s.,;)]")
IN_A_REMARK = {
    re.compile(r"(?i)(?<![\d:])\d{1,2}(?:(?::\d\d){1,2}(?:\.\d+)?(?: ?[ap]m\b)?| ?[ap]m\b)"): "[a time]",
    re.compile(r"(?<![\w.+-])[\w.+-]+@[\w-]+(?:\.[\w-]+)+"): "[an address]",
    re.compile(r"\b[0-9a-f]{24}\b"): A_PARTICIPANT,  # as Prolific writes its IDs
}
NAME_PART = re.compile(r"[^\W\d_]{3,}")
ANY_NUMBER_OR_KEY = re.compile(r"[\d.,]+|.|\d.|.\d")
"""A face may be called 12, A or F1, but in a text that is seldom the face."""
SELECTIONS = ("norm", "photo", "towards", "away_from", "of", "folder")
"""The keys of a condition that name photos."""
NAMING_COLUMNS = ("file", "name", "person")
"""Of a faces table."""


def shows_real_people(study: Study) -> bool:
    """Unless all its photos are the embedded ones, which are synthetic."""
    faces = study.faces
    selections = (getattr(one, key, None) or "" for one in study.conditions.values() for key in SELECTIONS)
    has_paths = any(re.search(r"[/\\.]", selection) for selection in selections)
    return faces.training != EMBEDDED or bool(faces.target_folder or faces.pictures) or has_paths


def any_of(words: Iterable[str], flags: int = 0) -> re.Pattern[str]:
    """Any of them as a word of its own, the longest first. Chinese and Japanese put no spaces around one."""
    either = "|".join(map(re.escape, sorted(set(words) - {""}, key=len, reverse=True))) or "(?!)"
    letter = "[0-9A-Za-z\u00c0-\u052f]"
    return re.compile(f"(?<!{letter})(?:{either})(?!{letter})", flags)


class StandIns:
    """`studies` are all versions of one study, today's first. `codes` are of all who ever took part."""

    def __init__(self, studies: Sequence[Study], codes: Iterable[str] = (), keep_names: bool = False) -> None:
        self.keeps_names = keep_names or not any(map(shows_real_people, studies))
        faces = [face for one in studies for face in (*one.faces.targets, *one.faces.practice, *one.names)]
        self._spell = spelt_as(tuple(faces))
        self._numbers = {face: number for number, face in enumerate(dict.fromkeys(faces), 1)}
        self._names: dict[str, str] = {}
        self._photos: dict[str, str] = {}
        for study in studies:
            for face, name in study.names.items():
                self.name(name, face)
        self._in_texts = {} if self.keeps_names else self._words_for_people(studies)
        self._people = any_of(self._in_texts)
        self._people_in_any_case = any_of(self._in_texts, re.IGNORECASE)
        codes = {spelling for code in codes for spelling in (code, plain_id(code))} - NOBODY
        self._codes = any_of(codes, re.IGNORECASE)
        # A code such as 2 or "no" is also a word of the instructions.
        unmistakable = (code for code in codes if re.search(r"\d", code) and re.search("[A-Za-z]", code))
        self._unmistakable_codes = any_of(unmistakable, re.IGNORECASE)
        self.text = cache(self._text)

    def _number(self, face: str) -> int:
        return self._numbers.setdefault(self._spell(face.strip()), len(self._numbers) + 1)

    def face(self, face: str) -> str:
        return face if self.keeps_names or not face else f"face_{self._number(face):02}"

    def name(self, name: str, face: str) -> str:
        """Each spelling has its own, so that an amended name still makes another version."""
        if self.keeps_names:
            return name
        if name not in self._names:
            first = f"Person {self._number(face)}"
            earlier = sum(one.partition(" (")[0] == first for one in self._names.values())
            self._names[name] = f"{first} (name {earlier + 1})" if earlier else first
        return self._names[name]

    def _words_for_people(self, studies: Sequence[Study]) -> Mapping[str, str]:
        """Names, file names and their parts, but for plain words.

        Those are the ones that the study's texts use, and that most file names share, as in anna_happy.
        """
        texts = " ".join(one.model_dump_json(include={"session": {"text"}}) for one in studies)
        files = Counter(part for face in self._numbers for part in set(NAME_PART.findall(face.lower())))
        plain = set(re.findall(r"\w+", texts))
        shared = {part for part, count in files.items() if count > max(2, len(self._numbers) / 2)}
        words: dict[str, str] = {}
        for wholes, spared in [
            ({face: self.face(face) for face in self._numbers}, plain | shared),
            (self._names, plain),
        ]:
            for whole, other in wholes.items():
                parts = [part for part in NAME_PART.findall(whole) if part.lower() not in spared]
                words |= {part.capitalize() if part.islower() else part: other for part in parts}
                if not ANY_NUMBER_OR_KEY.fullmatch(whole):
                    words[whole] = other
        return words

    def _text(self, text: str) -> str:
        """A text of the protocol."""
        text = self._unmistakable_codes.sub(A_PARTICIPANT, PATH.sub("[a path]", text))
        return self._people.sub(lambda found: self._in_texts[found[0]], text)

    def remark(self, text: str) -> str:
        """What the researcher wrote while the study ran, which may be about anybody."""
        text = PATH.sub("[a path]", text)
        for pattern, words in IN_A_REMARK.items():
            text = pattern.sub(words, text)
        return self._people_in_any_case.sub("[a face]", self._codes.sub(A_PARTICIPANT, text))

    def names_somebody(self, label: str) -> bool:
        return self._people_in_any_case.search(label) is not None

    def selection(self, selection: str) -> str:
        """Of photos: a path, or columns of the faces table."""
        path = PureWindowsPath(selection)
        if len(path.parts) > 1 or "=" not in selection:
            return self._photo(selection) + path.suffix if self._hides(path) else self.text(path.name or ".")
        terms = [term.partition("=") for term in selection.split(",")]
        return ",".join(
            f"{column}={self._photo(value)}"
            if value and column.strip().lower() in NAMING_COLUMNS and not self.keeps_names
            else column + equals + value
            for column, equals, value in terms
        )

    def _hides(self, path: PureWindowsPath) -> bool:
        """A photo is often called after its person, and a folder seldom."""
        return not self.keeps_names and bool(path.suffix or self.names_somebody(path.name))

    def _photo(self, name: str) -> str:
        return self._photos.setdefault(name.strip(), f"photo_{len(self._photos) + 1}")
