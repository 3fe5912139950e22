"""What the analysis of a part hands to the results, the report and the export, whichever its task."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from carilab_analysis.display.finding import Finding
from carilab_analysis.display.table import Table
from carilab_protocols.record import Source


@dataclass(frozen=True, kw_only=True)
class MixedModel:
    """A model of the exported R script. Users' labels are only in `title`, `question` and `labels`.

    The other fields are R code on the columns of the export, in which `labels` can be used.
    """

    title: str
    question: str
    outcome: str
    fixed: str
    labels: Sequence[str] = ()
    condition: str = ""
    """Gives each row one of `labels`, of which the first is the reference. Other rows are left out."""
    keep: str = ""
    columns: tuple[tuple[str, str], ...] = ()
    """More predictors, each with its code."""
    slopes: tuple[str, ...] = ()
    """The predictors whose effects vary among participants and among faces."""
    family: str = "gaussian()"
    pairs: bool = False


class Section(ABC):
    """The work is done when it is first asked for, so an export runs no test."""

    TEMPLATE: ClassVar[str] = "tables.html"

    @property
    @abstractmethod
    def title(self) -> str: ...

    @property
    def questions(self) -> Sequence[Any]:
        """The counts and tests of each question, as objects of the task's own."""
        return ()

    @property
    def faces(self) -> Collection[str]:
        return ()

    @property
    def predictable(self) -> Mapping[str, Collection[str]]:
        """By question, what `[analysis.predictions]` can name."""
        return {}

    @property
    def names(self) -> Mapping[str, str]:
        """What the report calls each condition, by its name in the CSV files."""
        return {}

    @property
    def caption(self) -> str:
        """Of the figure; empty if there is none."""
        return ""

    def draw(self, stem: Path, source: Source) -> bytes:
        """Write the figure as SVG and PDF, and give back an SVG of it for a phone."""
        raise NotImplementedError(f"{type(self).__name__} has a caption, but draws no figure.")

    @abstractmethod
    def files(self) -> dict[str, pd.DataFrame]:
        """Its rows of the CSV files, by their names without the extension."""

    @abstractmethod
    def summary(self) -> Iterable[Table]:
        """For the terminal."""

    def tables(self) -> Iterable[Table]:
        """For the report."""
        return self.summary()

    def findings(self) -> Iterable[Finding]:
        return ()

    def method(self) -> Iterable[str]:
        """The sentences that say how it was tested."""
        return ()

    def results(self) -> Iterable[str]:
        """Paragraphs for a paper."""
        return ()

    def mixed_models(self) -> Iterable[MixedModel]:
        return ()
