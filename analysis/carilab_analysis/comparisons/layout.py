"""Which conditions are set against which: it follows from their series, levels and ways of viewing."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from carilab_analysis.statistics.clustered import Vector
from carilab_analysis.statistics.shares import FACES_IN_GENERAL
from carilab_analysis.words import spoken
from carilab_protocols.schema.conditions import VERIDICAL
from carilab_protocols.tasks.condition_names import called, told_apart

LEVEL_STEP = 10
"""A trend is the change for this many percent of level."""
FEWEST_LEVELS = 3


class Kind(StrEnum):
    """The values are those of `test` in tests.csv."""

    DIFFERENCE = FACES_IN_GENERAL
    MEAN = f"mean_{FACES_IN_GENERAL}"
    TREND = f"trend_{FACES_IN_GENERAL}"
    TREND_DIFFERENCE = f"trend_difference_{FACES_IN_GENERAL}"
    VIEWING = f"viewing_{FACES_IN_GENERAL}"


class Place(NamedTuple):
    """Of a condition in the design."""

    series: str
    level: float | None = None
    viewing: str = ""


@dataclass(frozen=True)
class Comparison:
    kind: Kind
    name: str
    versus: str
    weights: Vector = field(compare=False)
    """Of each condition."""
    planned: bool = True
    """A single level of a series only follows up its trend, and no conclusion rests on it."""
    basic: bool = True
    """False for a comparison with a second baseline."""


@dataclass(frozen=True)
class Line:
    """A series under one way of viewing."""

    name: str
    series: str
    viewing: str
    conditions: list[int]
    levels: list[float]


@dataclass(frozen=True)
class Layout:
    places: Mapping[str, Place]
    """By condition, in order."""
    baselines: Sequence[str] = ()
    """What the others are compared with, each under its own way of viewing. The veridical one by default."""
    without_veridical: frozenset[str] = frozenset()
    """The series whose level 0 is not the veridical picture."""
    against_zero: bool = False
    """Each condition's mean is tested against 0 too."""
    own_names: Mapping[str, str] = field(default_factory=dict)
    """What a reader is told for a condition, where that does not follow from its place."""

    @cached_property
    def conditions(self) -> tuple[str, ...]:
        return tuple(self.places)

    @cached_property
    def viewings(self) -> dict[str, dict[tuple[str, float | None], int]]:
        """By way of viewing, then by series and level: the condition's index."""
        found: dict[str, dict[tuple[str, float | None], int]] = {}
        for index, (series, level, viewing) in enumerate(self.places.values()):
            found.setdefault(viewing, {})[series, level] = index
        return found

    @cached_property
    def baseline(self) -> str:
        veridical = (name for name, place in self.places.items() if place.series == VERIDICAL)
        unchanged = (name for name, place in self.places.items() if place.level == 0)
        return next(chain(self.baselines, veridical, unchanged, self.conditions))

    @cached_property
    def lines(self) -> list[Line]:
        lines = []
        for viewing, own in self.viewings.items():
            for series in dict.fromkeys(series for series, _ in own if series != VERIDICAL):
                at = {
                    level: index for (one, level), index in own.items() if one == series and level is not None
                }
                if (VERIDICAL, 0) in own and series not in self.without_veridical:
                    at.setdefault(0, own[VERIDICAL, 0])
                if len(at) >= FEWEST_LEVELS:
                    name = f"{series}_{viewing}" if len(self.viewings) > 1 and viewing else series
                    lines.append(Line(name, series, viewing, [at[level] for level in sorted(at)], sorted(at)))
        return lines

    @cached_property
    def names(self) -> dict[str, str]:
        """What a reader is told for each condition."""
        return told_apart({name: called(name, *place) for name, place in self.places.items()}) | dict(
            self.own_names
        )

    def called(self, name: str) -> str:
        """What a reader is told for a condition, a series or a way of viewing."""
        lines = (called(name, line.series, None, line.viewing) for line in self.lines if line.name == name)
        return self.names.get(name) or next(lines, spoken(name))

    @cached_property
    def comparisons(self) -> list[Comparison]:
        means = [
            Comparison(Kind.MEAN, name, "", self._weights([index], [1]))
            for index, name in enumerate(self.conditions)
            if self.against_zero
        ]
        return [*means, *self._trends(), *self._viewings(), *self._differences()]

    def _weights(self, conditions: Sequence[int], weights: Sequence[float] | Vector) -> Vector:
        return np.bincount(conditions, weights, len(self.places)).astype(float)

    def _slope(self, line: Line) -> Vector:
        centred = np.array(line.levels) - np.mean(line.levels)
        return self._weights(line.conditions, LEVEL_STEP * centred / (centred @ centred))

    def _trends(self) -> Iterator[Comparison]:
        for line in self.lines:
            yield Comparison(Kind.TREND, line.name, "", self._slope(line))
        for line in self.lines:
            same_series = next(one for one in self.lines if one.series == line.series)
            same_viewing = next(one for one in self.lines if one.viewing == line.viewing)
            for other in (one for one in (same_series, same_viewing) if one is not line):
                weights = self._slope(line) - self._slope(other)
                yield Comparison(Kind.TREND_DIFFERENCE, line.name, other.name, weights)

    def _viewings(self) -> Iterator[Comparison]:
        (first, reference), *others = self.viewings.items()
        for viewing, own in others:
            if shared := [key for key in own if key in reference]:
                conditions = [table[key] for table in (own, reference) for key in shared]
                weights = self._weights(conditions, np.repeat([1, -1], len(shared)) / len(shared))
                yield Comparison(Kind.VIEWING, viewing or "plain", first or "plain", weights)

    def _differences(self) -> Iterator[Comparison]:
        in_a_line, done = {index for line in self.lines for index in line.conditions}, set()
        for number, baseline in enumerate([self.baseline, *self.baselines[1:]]):
            key = self.places[baseline][:2]
            for own in self.viewings.values():
                versus = own.get(key, self.conditions.index(baseline))
                done.add(versus)
                for index in (index for index in own.values() if index not in done):
                    yield Comparison(
                        Kind.DIFFERENCE,
                        self.conditions[index],
                        self.conditions[versus],
                        self._weights([index, versus], [1, -1]),
                        planned=not {index, versus} <= in_a_line,
                        basic=number == 0,
                    )
