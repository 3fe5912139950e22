"""What conditions are compared in. A measure knows its model, its means and its words."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Protocol

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from carilab_analysis.section import MixedModel
from carilab_analysis.statistics.clustered import Estimate, Matrix, Vector
from carilab_analysis.statistics.detection import CRITERION, D_PRIME, Detection
from carilab_analysis.statistics.means import Means
from carilab_analysis.statistics.trials import Trials

SIGNAL = ("signal", 'ifelse(match == "yes", 0.5, -0.5)')
"""The kind of trial as a predictor in R."""


class Model(Protocol):
    def level(self, index: int) -> float: ...
    def contrast(self, weights: Vector) -> Estimate | str: ...


class Column(NamedTuple):
    """A column of conditions.csv, as the report prints it."""

    name: str
    heading: str
    decimals: int
    scale: float = 1
    unit: str = ""
    aside: str = ""
    """If it follows each condition's value in a results paragraph, its words, with {} for the number."""


def by_condition(trials: Trials, values: NDArray[np.generic], size: int) -> pd.DataFrame:
    """The `count`, `sum`, `mean` and `std` of the values that are not NaN."""
    table = pd.Series(values, dtype=float).groupby(trials.condition).agg(["count", "sum", "mean", "std"])
    return table.reindex(range(size)).fillna({"count": 0, "sum": 0}).astype({"count": int})


def levels(model: Model, size: int) -> Vector:
    return np.array([model.level(index) for index in range(size)])


def smallest_step(values: Vector) -> float:
    """A point of the scale, unless the answers come closer together than that."""
    return float(np.diff(np.unique(values)).min(initial=1))


@dataclass(frozen=True, kw_only=True)
class Measure(ABC):
    name: str
    """As in tests.csv."""
    title: str
    subject: str
    """Opens a sentence, as in "Ratings were"."""
    means: str
    """Opens the list of each condition's value."""
    method: str
    columns: tuple[Column, ...]
    """The first is the measure itself."""
    note: str = ""
    """Under the table of means."""
    ways: tuple[str, str] = ("higher", "lower")
    unit: str = ""
    decimals: int = 2
    """Of a difference, as is `unit`."""
    adjusted: bool = False
    """Whether its differences are adjusted for participants and faces, and so not those of plain means."""
    is_topic: bool = True
    """False if only the question's name tells what was measured."""
    PER_PARTICIPANT: ClassVar[bool] = False
    """Whether `singles` are participants, and not faces."""

    def values(self, trials: Trials) -> Vector:
        """For each trial; NaN where it does not count."""
        return trials.value

    def used(self, trials: Trials) -> Trials:
        return trials.where(~np.isnan(self.values(trials)))

    @abstractmethod
    def fit(self, used: Trials, size: int) -> Model: ...

    @abstractmethod
    def describe(self, trials: Trials, model: Model, size: int) -> dict[str, object]:
        """Its columns of conditions.csv."""

    def reported(self, differences: Vector) -> Vector:
        """From the model's scale to that of `unit`."""
        return differences

    def particulars(
        self, reported: Vector, trials: Trials, own: NDArray[np.bool_], base: float
    ) -> dict[str, float]:
        """More columns of tests.csv, from the estimate and its bounds. `own` marks the trials tested."""
        return {}

    def mixed_model(self, question: str, *, has_kinds: bool) -> MixedModel | None:
        """Its `fixed` has {} where the predictor goes."""
        return None

    def singles(self, trials: Trials, size: int) -> Matrix:
        """(faces, conditions): each face's own mean, on the scale of the first column."""
        values = pd.Series(self.values(trials))
        return (
            values.groupby([trials.face, trials.condition])
            .mean()
            .unstack()
            .reindex(columns=range(size))
            .to_numpy()
        )


@dataclass(frozen=True, kw_only=True)
class Score(Measure):
    """A number that the participant gave."""

    by_pair: bool = False

    def fit(self, used: Trials, size: int) -> Model:
        return Means(used, used.value, size, smallest_step(used.value), self.by_pair)

    def describe(self, trials: Trials, model: Model, size: int) -> dict[str, object]:
        own = by_condition(trials, trials.value, size)
        return {"mean": own["mean"], "sd": own["std"], "adjusted_mean": levels(model, size)}

    def mixed_model(self, question: str, *, has_kinds: bool) -> MixedModel:
        return MixedModel(title=self.title, question=question, outcome="number(response)", fixed="{}")


def _beside_kind(model: MixedModel, has_kinds: bool) -> MixedModel:
    return replace(model, fixed="{} + signal", columns=(SIGNAL,)) if has_kinds else model


def _share(counted: NDArray[np.bool_], own: NDArray[np.bool_]) -> dict[str, float]:
    return {"count": int(counted[own].sum()), "share": float(counted[own].mean())} if own.any() else {}


def _in_percent(reported: Vector) -> dict[str, float]:
    return {"percent": float(reported[0])}


class ReactionTime(Measure):
    def values(self, trials: Trials) -> Vector:
        return np.log(trials.rt_s * 1000)

    def fit(self, used: Trials, size: int) -> Model:
        return Means(used, self.values(used), size)

    def describe(self, trials: Trials, model: Model, size: int) -> dict[str, object]:
        own = by_condition(trials, trials.rt_s * 1000, size)
        geometric = np.exp(levels(model, size))
        return {"n_rt": own["count"], "rt_ms": geometric, "mean_rt_ms": own["mean"], "sd_rt_ms": own["std"]}

    def reported(self, differences: Vector) -> Vector:
        return 100 * np.expm1(differences)

    def particulars(
        self, reported: Vector, trials: Trials, own: NDArray[np.bool_], base: float
    ) -> dict[str, float]:
        in_ms = dict(zip(("ms", "ms_low", "ms_high"), (reported / 100 * np.exp(base)).tolist(), strict=True))
        return _share(~np.isnan(trials.rt_s), own) | _in_percent(reported) | in_ms

    def mixed_model(self, question: str, *, has_kinds: bool) -> MixedModel:
        model = MixedModel(
            title="Log reaction time",
            question=question,
            outcome="log(number(rt_s))",
            fixed="{}",
            keep='rt_excluded == ""',
        )
        return _beside_kind(model, has_kinds)

    def singles(self, trials: Trials, size: int) -> Matrix:
        return np.exp(super().singles(trials, size))


class Accuracy(Measure):
    def values(self, trials: Trials) -> Vector:
        return trials.correct.astype(float)

    def fit(self, used: Trials, size: int) -> Model:
        return Means(used, self.values(used), size, step=1)

    def describe(self, trials: Trials, model: Model, size: int) -> dict[str, object]:
        return accuracy_columns(trials, size)

    def reported(self, differences: Vector) -> Vector:
        return 100 * differences

    def particulars(
        self, reported: Vector, trials: Trials, own: NDArray[np.bool_], base: float
    ) -> dict[str, float]:
        return _share(trials.correct, own) | _in_percent(reported)

    def mixed_model(self, question: str, *, has_kinds: bool) -> MixedModel:
        model = MixedModel(
            title="Accuracy, in log odds",
            question=question,
            outcome='correct == "yes"',
            fixed="{}",
            family="binomial()",
        )
        return _beside_kind(model, has_kinds)


def accuracy_columns(trials: Trials, size: int) -> dict[str, object]:
    own = by_condition(trials, trials.correct, size)
    return {"correct": own["sum"].astype(int), "accuracy": own["mean"]}


@dataclass(frozen=True, kw_only=True)
class DetectionIndex(Measure):
    index: tuple[float, float]
    PER_PARTICIPANT = True

    def fit(self, used: Trials, size: int) -> Detection:
        return Detection(used, size, self.index)

    def describe(self, trials: Trials, model: Model, size: int) -> dict[str, object]:
        rates = {
            name: by_condition(trials, np.where(trials.kind == kind, trials.value, np.nan), size)["mean"]
            for name, kind in [("hit_rate", 1), ("false_alarm_rate", -1)]
        }
        answered = {"n_answered": by_condition(trials, trials.value, size)["count"]}
        return accuracy_columns(trials, size) | answered | rates | {self.name: levels(model, size)}

    def mixed_model(self, question: str, *, has_kinds: bool) -> MixedModel | None:
        """One model holds both indices."""
        if self.index != D_PRIME:
            return None
        return MixedModel(
            title="Saying yes (terms with signal are d', the others minus the criterion)",
            question=question,
            outcome='response == "yes"',
            fixed="signal * {}",
            keep='status == "answered"',
            columns=(SIGNAL,),
            slopes=("signal",),
            family='binomial("probit")',
        )

    def singles(self, trials: Trials, size: int) -> Matrix:
        return self.fit(self.used(trials), size).scores


ACCURACY_COLUMN = Column("accuracy", "Unadjusted accuracy", 1, 100, "%")
RT = ReactionTime(
    name="rt",
    title="Reaction time",
    subject="Answers were",
    means="Geometric mean reaction times, adjusted for participants and faces{partly}, were",
    method="Log reaction times of correct answers{range} were fitted by least squares with effects of "
    "{factors} and face.",
    columns=(Column("rt_ms", "Adjusted time", 0, unit=" ms"), Column("n_rt", "Times used", 0)),
    note="Times are geometric means of the right answers in range, adjusted for participants and faces. "
    "Plain means and standard deviations are in conditions.csv.",
    ways=("slower", "faster"),
    unit="%",
    decimals=1,
    adjusted=True,
)
ACCURACY = Accuracy(
    name="accuracy",
    title="Accuracy",
    subject="Answers were",
    means="Unadjusted accuracy was",
    method="Accuracy (with timeouts as errors) was fitted by least squares with effects of {factors} and "
    "face.",
    columns=(ACCURACY_COLUMN,),
    note="Accuracy is the plain share of right answers, with a timeout as an error.",
    ways=("more accurate", "less accurate"),
    unit=" percentage points",
    decimals=1,
    adjusted=True,
)
RATING = Score(
    name="rating",
    title="Rating",
    subject="Ratings were",
    means="Unadjusted mean ratings were",
    method="Ratings were fitted by least squares with effects of {factors} and face.",
    columns=(Column("mean", "Unadjusted mean", 2), Column("sd", "SD", 2, aside="SD = {}")),
    note="Means and standard deviations are those of all single ratings.",
    is_topic=False,
    unit=" points",
    adjusted=True,
)
SENSITIVITY = DetectionIndex(
    name="d_prime",
    title="Sensitivity (d′)",
    subject="Sensitivity (d′) was",
    means="Mean d′ was",
    method="For each participant and condition, d′ = z(H) − z(F) and the criterion c = −[z(H) + z(F)] / 2 "
    "were computed from the answered trials, with 0.5 added to the counts of hits, misses, false "
    "alarms and correct rejections. The variance over faces came from each answer's influence on "
    "these scores. It was increased by the square of the difference that the added 0.5 would "
    "produce between conditions that were in truth alike.",
    columns=(
        Column("d_prime", "d′", 2),
        Column("hit_rate", "Hits", 1, 100, "%", "hits {}"),
        Column("false_alarm_rate", "False alarms", 1, 100, "%", "false alarms {}"),
    ),
    note="d′ and the criterion are means over participants. Hits and false alarms are pooled over them.",
    index=D_PRIME,
)
BIAS = DetectionIndex(
    name="criterion",
    title="Criterion",
    subject="The criterion was",
    means="The mean criterion, which is higher the less ready participants were to say yes, was",
    method="",
    columns=(Column("criterion", "Criterion", 2), Column("n_answered", "Answered", 0)),
    ways=("stricter", "more lenient"),
    index=CRITERION,
)
