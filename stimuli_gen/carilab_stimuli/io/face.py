"""A face: a photo and its landmarks."""

from dataclasses import dataclass
from pathlib import Path

from carilab_stimuli.arrays import Lines, Points
from carilab_stimuli.io.landmark_files.origin import Origin


@dataclass(frozen=True, eq=False)
class Face:
    name: str
    photo: Path
    points: Points
    lines: Lines
    origin: Origin = "given"
    size: tuple[int, int] | None = None
    """Width and height of the upright photo, where they have been read."""
    landmark_file: Path | None = None
    checked: bool = False
    """Whether `auto` found these points to lie on this very photo."""

    @property
    def needs_picture_check(self) -> bool:
        return not (self.checked or self.origin == "reviewed")
